// Runs the demo's model on a blank image, and prints the class with the highest score.
#include "common.h"

static void print_inputs(const sl_model* model) {
  const sl_signature* signature;
  int64_t count;
  check(sl_model_find_signature(model, NULL, &signature));
  check(sl_signature_input_count(signature, &count));
  for (int64_t i = 0; i < count; ++i) {
    const sl_tensor_info* input;
    const char* name;
    sl_dtype dtype;
    check(sl_signature_input(signature, i, &input));
    check(sl_tensor_info_name(input, &name));
    check(sl_tensor_info_dtype(input, &dtype));
    printf("input %s: %s\n", name, sl_dtype_name(dtype));
  }
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: %s resnet18.onnx\n", argv[0]);
    return 2;
  }
  sl_model* model;
  sl_session* session;
  check(sl_model_load(argv[1], NULL, &model));
  check(sl_session_create(model, NULL, &session));
  print_inputs(model);

  static float image[kImageFloats];
  sl_tensors* inputs = demo_inputs(image);
  sl_tensors* outputs;
  check(sl_session_run(session, NULL, inputs, NULL, &outputs));
  print_best_class(outputs);

  sl_tensors_destroy(outputs);
  sl_tensors_destroy(inputs);
  sl_session_destroy(session);
  sl_model_destroy(model);
  return 0;
}
