// Streams frames through pipeline.json, whose two stages work at the same time.
#include "common.h"

enum { kFrames = 4 };

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s pipeline.json\n", argv[0]);
    return 2;
  }
  sl_pipeline* pipeline;
  check(sl_pipeline_load(argv[1], NULL, &pipeline));

  // Submitting copies borrowed inputs, so one buffer serves every frame.
  static float image[kImageFloats];
  sl_tensors* inputs = demo_inputs(image);
  sl_future* futures[kFrames];
  for (int frame = 0; frame < kFrames; ++frame) {
    for (int i = 0; i < kImageFloats; ++i) image[i] = (float)frame;
    check(sl_pipeline_submit(pipeline, inputs, NULL, &futures[frame]));
  }

  for (int frame = 0; frame < kFrames; ++frame) {
    sl_tensors* outputs;
    check(sl_future_get(futures[frame], &outputs));
    print_best_class(outputs);
    sl_tensors_destroy(outputs);
    sl_future_destroy(futures[frame]);
  }
  sl_tensors_destroy(inputs);
  sl_pipeline_destroy(pipeline);
  return 0;
}
