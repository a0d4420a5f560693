#version 450
#extension GL_GOOGLE_include_directive : require
// Pads and resizes. The host has worked out where each position of each axis comes from.
#define PARAMETERS ResampleParameters
#include "common.glsl"
layout(constant_id = 1) const int kBlendedAxes = 0;
layout(constant_id = 2) const bool kHasPadding = false;

OUTPUT(int, y);
INPUT(1, int, x);
INPUT(2, int, padding);
INPUT(kTableBinding, int, table);

const int kCorners = 1 << kBlendedAxes;

// The weight of one corner around an output, and its place in x, which is negative for padding.
// Each axis that blends takes one bit of `corner`.
float find_corner(int index, int corner, out int place) {
  float weight = 1;
  place = 0;
  for (int at = 0; at < 3 * parameters.rank; at += 3) {
    int position = index % table[at];
    index /= table[at];
    if (table[at + 2] >= 0) {
      int tap = table[at + 2] + 3 * position;
      float share = intBitsToFloat(table[tap + 2]);
      int side = share != 0 ? corner & 1 : 0;
      if (share != 0) corner >>= 1;
      weight *= side == 0 ? 1 - share : share;
      position = table[tap + side];
    }
    place = min(place, position) < 0 ? -1 : place + position * table[at + 1];
  }
  return corner == 0 ? weight : 0;
}

void main() {
  int index = thread_index();
  if (index >= parameters.count) return;
  int place;
  if (kBlendedAxes == 0) {
    find_corner(index, 0, place);
    y[index] = place >= 0 ? x[place] : kHasPadding ? padding[0] : 0;
    return;
  }
  float sum = 0;
  for (int corner = 0; corner < kCorners; ++corner) {
    float weight = find_corner(index, corner, place);
    if (weight != 0) sum += weight * intBitsToFloat(x[place]);
  }
  y[index] = floatBitsToInt(sum);
}
