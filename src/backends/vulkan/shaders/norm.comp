#version 450
#extension GL_GOOGLE_include_directive : require
// Layer and RMS norms, along dense rows.
#define PARAMETERS RowParameters
#include "common.glsl"
#include "rows.glsl"

layout(constant_id = 3) const bool kSubtractsMean = true;
layout(constant_id = 4) const bool kHasScale = false;
layout(constant_id = 5) const bool kHasBias = false;

INPUT(2, float, scale);
INPUT(3, float, bias);

void main() {
  int extent = row_extent();
  int start = row_index() * extent;
  // Sums are taken about the row's first element, which keeps a large mean from hiding the spread.
  float origin = kSubtractsMean && extent > 0 ? x[start] : 0;
  float mean = 0;
  if (kSubtractsMean) {
    for (int k = lane_index(); k < extent; k += kLanes) mean += x[start + k] - origin;
    mean = origin + combine_lanes(kAdd, mean) / parameters.extent;
  }
  float squares = 0;
  for (int k = lane_index(); k < extent; k += kLanes)
    squares += (x[start + k] - mean) * (x[start + k] - mean);
  float factor = inversesqrt(combine_lanes(kAdd, squares) / parameters.extent + parameters.factor);
  for (int k = lane_index(); k < extent; k += kLanes) {
    float scaled = (x[start + k] - mean) * factor * (kHasScale ? scale[k] : 1);
    y[start + k] = kHasBias ? scaled + bias[k] : scaled;
  }
}
