// Prints the three most likely classes of a PNG photograph, by the demo's model.
#include <png.h>

#include "common.h"

enum { kTop = 3 };

/// The model then resizes and normalises pixels as its metadata says, and picks the best classes.
static sl_model* load_classifier(const char* path) {
  sl_load_options* options;
  sl_model* model;
  check(sl_load_options_create(&options));
  check(sl_load_options_set_pixel_input(options, NULL, NULL, NULL));
  check(sl_load_options_set_top_classes(options, kTop));
  check(sl_model_load(path, options, &model));
  sl_load_options_destroy(options);

  int64_t count;
  check(sl_model_notice_count(model, &count));
  for (int64_t i = 0; i < count; ++i) {
    const char* notice;
    check(sl_model_notice(model, i, &notice));
    fprintf(stderr, "%s\n", notice);
  }
  return model;
}

static sl_tensor* read_png(const char* path) {
  png_image png = {.version = PNG_IMAGE_VERSION};
  const int is_open = png_image_begin_read_from_file(&png, path);
  png.format = PNG_FORMAT_RGB;
  const int64_t shape[] = {1, png.height, png.width, 3};
  const int64_t size = shape[1] * shape[2] * shape[3];
  void* pixels = is_open ? calloc(size, 1) : NULL;
  if (pixels == NULL || !png_image_finish_read(&png, NULL, pixels, 0, NULL)) {
    fprintf(stderr, "cannot read %s: %s\n", path, png.message);
    exit(1);
  }
  sl_tensor* tensor;
  check(sl_tensor_create(SL_UINT8, shape, 4, pixels, size, &tensor));
  free(pixels);
  return tensor;
}

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: %s resnet18.onnx IMAGE.png\n", argv[0]);
    return 2;
  }
  sl_model* model = load_classifier(argv[1]);
  sl_session* session;
  check(sl_session_create(model, NULL, &session));

  sl_tensor* pixels = read_png(argv[2]);
  sl_tensors *inputs, *outputs;
  check(sl_tensors_create(&inputs));
  check(sl_tensors_set(inputs, "image", pixels));
  check(sl_session_run(session, NULL, inputs, NULL, &outputs));

  int64_t size;
  const float* scores = elements(outputs, "scores", SL_FLOAT32, &size);
  const int64_t* indices = elements(outputs, "indices", SL_INT64, &size);
  for (int i = 0; i < kTop; ++i) {
    const char* label;
    check(sl_model_label(model, indices[i], &label));
    printf("%g %s\n", scores[i], label);
  }

  sl_tensor_destroy(pixels);
  sl_tensors_destroy(outputs);
  sl_tensors_destroy(inputs);
  sl_session_destroy(session);
  sl_model_destroy(model);
  return 0;
}
