#version 450
#extension GL_GOOGLE_include_directive : require
// Convolution with one input channel in each group. A thread makes four channels of a pixel.
#define PARAMETERS DepthwiseParameters
#include "common.glsl"
#include "epilogue.glsl"
#include "window.glsl"

layout(constant_id = 1) const bool kHasBias = false;
// Each input channel gives one output channel, and pixels are whole quads.
layout(constant_id = 2) const bool kReadsQuads = false;

OUTPUT(float, y);
INPUT(1, float, x);
INPUT(1, vec4, x_quads);
INPUT(2, vec4, weights);  // [taps][channels]
INPUT(3, float, bias);

void main() {
  if (thread_index() >= parameters.count) return;
  int channels = parameters.channels;
  int quads = divide_up(channels, 4);
  int pixel = thread_index() / quads;
  int quad = thread_index() % quads;
  ivec4 sources = min(4 * quad + ivec4(0, 1, 2, 3), channels - 1) / (channels / window.input_channels);
  ivec3 corner = window_corner(pixel);
  vec4 sum = vec4(0);
  for (ivec2 tap = ivec2(0); tap.x < window.height; ++tap.x) {
    for (tap.y = 0; tap.y < window.width; ++tap.y) {
      int place = tap_place(corner, tap);
      if (place < 0) continue;
      ivec4 at = place + sources;
      vec4 values = kReadsQuads ? x_quads[place / 4 + quad] : vec4(x[at.x], x[at.y], x[at.z], x[at.w]);
      sum += values * weights[(tap.x * window.width + tap.y) * quads + quad];
    }
  }
  for (int i = 0; i < 4 && 4 * quad + i < channels; ++i) {
    int place = pixel * channels + 4 * quad + i;
    y[place] = apply_epilogue(kHasBias ? sum[i] + bias[4 * quad + i] : sum[i], place);
  }
}
