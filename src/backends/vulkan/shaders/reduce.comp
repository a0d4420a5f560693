#version 450
#extension GL_GOOGLE_include_directive : require
// Reduces each piece of each row, giving [outer, pieces, inner].
#define PARAMETERS RowParameters
#include "common.glsl"
#include "rows.glsl"

layout(constant_id = 3) const int kFunction = kAdd;

float empty_result() {
  if (kFunction == kAdd) return 0;
  if (kFunction == kMultiply) return 1;
  return kFunction == kMinimum ? INFINITY : -INFINITY;
}

void main() {
  int inner = parameters.inner;
  int pieces = max(divide_up(parameters.extent, parameters.piece), 1);
  int line = row_index() / inner;
  int start = line / pieces * parameters.extent * inner + row_index() % inner;
  int first = line % pieces * parameters.piece;
  int end = min(first + parameters.piece, row_extent());
  float result = empty_result();
  for (int k = first + lane_index(); k < end; k += kLanes)
    result = apply_binary(kFunction, result, x[start + k * inner]);
  result = combine_lanes(kFunction, result);
  if (lane_index() == 0 && row_index() < parameters.rows) y[row_index()] = result * parameters.factor;
}
