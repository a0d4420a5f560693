#version 450
#extension GL_GOOGLE_include_directive : require
// Finishes a product whose depth was shared among workgroups. Parts are added in their order.
#define PARAMETERS ProductParameters
#include "common.glsl"
#include "product_result.glsl"

INPUT(1, float, sums);  // [parts][matrices][rows][columns]

void main() {
  int index = thread_index();
  int count = parameters.matrices * parameters.rows * parameters.columns;
  if (index >= count) return;
  float sum = 0;
  for (int part = 0; part < parameters.parts; ++part) sum += sums[part * count + index];
  int line = index / parameters.columns;
  store_result(line / parameters.rows, line % parameters.rows, index % parameters.columns, sum);
}
