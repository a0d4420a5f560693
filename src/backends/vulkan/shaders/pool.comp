#version 450
#extension GL_GOOGLE_include_directive : require
// Maximum and average pooling, with a thread for each output.
#define PARAMETERS PoolParameters
#include "common.glsl"
#include "window.glsl"

layout(constant_id = 1) const bool kAverages = false;
layout(constant_id = 2) const bool kCountsPadding = false;

OUTPUT(float, y);
INPUT(1, float, x);

void main() {
  int index = thread_index();
  if (index >= parameters.count) return;
  ivec3 corner = window_corner(index / window.input_channels);
  int channel = index % window.input_channels;
  ivec2 padded_end =
      ivec2(window.input_height + parameters.bottom, window.input_width + parameters.right);
  float result = kAverages ? 0 : -INFINITY;
  int cells = 0;
  for (ivec2 tap = ivec2(0); tap.x < window.height; ++tap.x) {
    for (tap.y = 0; tap.y < window.width; ++tap.y) {
      int place = tap_place(corner, tap);
      if (kCountsPadding ? all(lessThan(tap_position(corner, tap), padded_end)) : place >= 0) ++cells;
      if (place < 0) continue;
      float value = x[place + channel];
      result = kAverages ? result + value : is_nan(value) ? result : max(result, value);
    }
  }
  y[index] = !kAverages ? result : cells == 0 ? NOT_A_NUMBER : result / cells;
}
