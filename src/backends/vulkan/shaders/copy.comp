#version 450
#extension GL_GOOGLE_include_directive : require
// Moves elements by strides, or selects between two by a condition.
#define PARAMETERS WalkParameters
#include "common.glsl"
#include "walk.glsl"

layout(constant_id = 1) const int kWords = 1;
layout(constant_id = 2) const bool kSelects = false;

OUTPUT(int, y);
INPUT(1, int, x);
INPUT(2, int, otherwise);
INPUT(3, int, condition);

void main() {
  if (thread_index() >= parameters.count) return;
  ivec4 at = locate(thread_index());
  bool takes_x = !kSelects || condition[at.z] != 0;
  at *= kWords;
  for (int i = 0; i < kWords; ++i) y[at.w + i] = takes_x ? x[at.x + i] : otherwise[at.y + i];
}
