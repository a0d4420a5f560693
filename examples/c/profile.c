// Prints what each step of the demo's model costs.
#include "common.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s resnet18.onnx\n", argv[0]);
    return 2;
  }
  sl_model* model;
  sl_session* session;
  check(sl_model_load(argv[1], NULL, &model));
  check(sl_session_create(model, NULL, &session));
  static float image[kImageFloats];
  sl_tensors* inputs = demo_inputs(image);

  for (int run = 0; run < 6; ++run) {
    // The first run also plans the memory, so it is left out.
    if (run == 1) check(sl_session_start_profiling(session));
    sl_tensors* outputs;
    check(sl_session_run(session, NULL, inputs, NULL, &outputs));
    sl_tensors_destroy(outputs);
  }
  char* table;
  check(sl_session_profile(session, SL_REPORT_TABLE, &table));
  fputs(table, stdout);

  sl_text_destroy(table);
  sl_tensors_destroy(inputs);
  sl_session_destroy(session);
  sl_model_destroy(model);
  return 0;
}
