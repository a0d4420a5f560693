#version 450
#extension GL_GOOGLE_include_directive : require
// Takes blocks along one axis.
#define PARAMETERS GatherParameters
#include "common.glsl"
layout(constant_id = 1) const int kIndexWords = 1;
layout(constant_id = 2) const bool kCountsBack = true;

OUTPUT(int, y);
INPUT(1, int, x);
INPUT(2, int, indices);
// The first thread to meet an index outside the axis sets word 0, and puts the index in the next two.
layout(binding = 3) buffer fault_block { int fault[]; };

void main() {
  int index = thread_index();
  if (index >= parameters.count) return;
  int block = index / parameters.inner;
  int at = block % parameters.indices * kIndexWords;
  int low = indices[at];
  int high = kIndexWords == 2 ? indices[at + 1] : low >> 31;
  int position = kCountsBack && low < 0 ? low + parameters.extent : low;
  if (high != low >> 31 || position < 0 || position >= parameters.extent) {
    if (atomicExchange(fault[0], 1) == 0) {
      fault[1] = low;
      fault[2] = high;
    }
    y[index] = 0;
    return;
  }
  int row = block / parameters.indices * parameters.extent + position;
  y[index] = x[row * parameters.inner + index % parameters.inner];
}
