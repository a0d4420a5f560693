#version 450
#extension GL_GOOGLE_include_directive : require
// Softmax along each row.
#define PARAMETERS RowParameters
#include "common.glsl"
#include "rows.glsl"

// See Attention::zeroes_nan.
layout(constant_id = 3) const bool kZeroesNan = false;

void main() {
  int inner = parameters.inner;
  int extent = row_extent();
  int start = row_index() / inner * extent * inner + row_index() % inner;
  float greatest = -INFINITY;
  for (int k = lane_index(); k < extent; k += kLanes)
    greatest = apply_binary(kMaximum, greatest, x[start + k * inner]);
  greatest = combine_lanes(kMaximum, greatest);
  float sum = 0;
  for (int k = lane_index(); k < extent; k += kLanes)
    sum += exp((x[start + k * inner] - greatest) * parameters.factor);
  sum = combine_lanes(kAdd, sum);
  bool is_defined = !is_nan(greatest) && !is_infinite(greatest);
  for (int k = lane_index(); k < extent; k += kLanes) {
    float weight = exp((x[start + k * inner] - greatest) * parameters.factor) / sum;
    y[start + k * inner] = is_defined ? weight : kZeroesNan ? 0 : NOT_A_NUMBER;
  }
}
