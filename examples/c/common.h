// What the C examples share.
#pragma once

#include <sanderling/sanderling.h>
#include <stdio.h>
#include <stdlib.h>

enum { kImageFloats = 3 * 224 * 224 };

static inline void check(sl_status status) {
  if (status == SL_OK) return;
  fprintf(stderr, "%s: %s\n", sl_status_name(status), sl_last_error());
  exit(1);
}

/// The inputs of the demo's model, which read `image` in place.
static inline sl_tensors* demo_inputs(const float image[kImageFloats]) {
  const int64_t shape[] = {1, 3, 224, 224};
  sl_tensor* tensor;
  sl_tensors* inputs;
  check(sl_tensor_borrow(SL_FLOAT32, shape, 4, image, kImageFloats * sizeof(float), &tensor));
  check(sl_tensors_create(&inputs));
  check(sl_tensors_set(inputs, "image", tensor));
  sl_tensor_destroy(tensor);
  return inputs;
}

/// The elements of an output, and their size in bytes.
static inline const void* elements(const sl_tensors* outputs, const char* name, sl_dtype dtype,
                                   int64_t* size) {
  const sl_tensor* tensor;
  const void* data;
  check(sl_tensors_find(outputs, name, &tensor));
  check(sl_tensor_data(tensor, dtype, &data, size));
  return data;
}

static inline void print_best_class(const sl_tensors* outputs) {
  int64_t size;
  const float* scores = elements(outputs, "scores", SL_FLOAT32, &size);
  size_t best = 0;
  for (size_t i = 1; i < size / sizeof(float); ++i) {
    if (scores[i] > scores[best]) best = i;
  }
  printf("class %zu\n", best);
}
