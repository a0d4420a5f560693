#version 450
#extension GL_GOOGLE_include_directive : require
// A function of one float or two.
#define PARAMETERS WalkParameters
#include "common.glsl"
#include "binary.glsl"
#include "walk.glsl"

layout(constant_id = 1) const int kFunction = kIdentity;
layout(constant_id = 2) const float kAlpha = 0;
layout(constant_id = 3) const float kBeta = 0;

OUTPUT(float, y);
INPUT(1, float, a);
INPUT(2, float, b);

void main() {
  if (thread_index() >= parameters.count) return;
  ivec4 at = locate(thread_index());
  y[at.w] = kFunction < kAdd ? apply_unary(kFunction, a[at.x], kAlpha, kBeta)
                             : apply_binary(kFunction, a[at.x], b[at.y]);
}
