#version 450
#extension GL_GOOGLE_include_directive : require
// Casts, comparisons, and arithmetic on integers. An integer is held as its low and high words.
#define PARAMETERS WalkParameters
#include "common.glsl"
#include "walk.glsl"

layout(constant_id = 1) const int kFunction = kIdentity;
layout(constant_id = 2) const int kOperandType = kInt32;
layout(constant_id = 3) const int kResultType = kInt32;

OUTPUT(int, y);
INPUT(1, int, a);
INPUT(2, int, b);

ivec2 widen(int x) { return ivec2(x, x >> 31); }
#define LOAD(x, at) (kOperandType == kInt64 ? ivec2(x[2 * at], x[2 * at + 1]) : widen(x[at]))

bool is_less(ivec2 p, ivec2 q) { return p.y < q.y || (p.y == q.y && uint(p.x) < uint(q.x)); }

ivec2 add(ivec2 p, ivec2 q) {
  uint carry;
  uint low = uaddCarry(uint(p.x), uint(q.x), carry);
  return ivec2(low, p.y + q.y + int(carry));
}

ivec2 negate(ivec2 p) { return add(~p, ivec2(1, 0)); }

ivec2 multiply(ivec2 p, ivec2 q) {
  uint high, low;
  umulExtended(uint(p.x), uint(q.x), high, low);
  return ivec2(low, int(high) + p.x * q.y + p.y * q.x);
}

float to_float(ivec2 p) {
  uvec2 size = uvec2(p.y < 0 ? negate(p) : p);
  return (p.y < 0 ? -1 : 1) * (float(size.y) * 4294967296.0 + float(size.x));
}

ivec2 compare(bool less, bool equal, bool greater) {
  switch (kFunction) {
    case kEqual: return widen(int(equal));
    case kNotEqual: return widen(int(!equal));
    case kLess: return widen(int(less));
    case kLessOrEqual: return widen(int(less || equal));
    case kGreater: return widen(int(greater));
  }
  return widen(int(greater || equal));
}

ivec2 apply_to_integers(ivec2 p, ivec2 q) {
  switch (kFunction) {
    case kIdentity: return p;
    case kAdd: return add(p, q);
    case kSubtract: return add(p, negate(q));
    case kMultiply: return multiply(p, q);
    case kMaximum: return is_less(p, q) ? q : p;
    case kMinimum: return is_less(p, q) ? p : q;
    case kBitwiseAnd: return p & q;
    case kBitwiseOr: return p | q;
    case kBitwiseXor: return p ^ q;
  }
  return compare(is_less(p, q), p == q, is_less(q, p));
}

// The one cast of floats is to booleans.
ivec2 apply_to_floats(float p, float q) {
  if (kFunction == kIdentity) return widen(int(is_nan(p) || p != 0));
  return is_nan(p) || is_nan(q) ? compare(false, false, false) : compare(p < q, p == q, p > q);
}

void main() {
  if (thread_index() >= parameters.count) return;
  ivec4 at = locate(thread_index());
  ivec2 p = LOAD(a, at.x);
  ivec2 q = kFunction == kIdentity ? p : LOAD(b, at.y);
  ivec2 result = kOperandType == kFloat32
                     ? apply_to_floats(intBitsToFloat(p.x), intBitsToFloat(q.x))
                     : apply_to_integers(p, q);
  if (kResultType == kFloat32) y[at.w] = floatBitsToInt(to_float(result));
  if (kResultType == kBool) y[at.w] = int(result != ivec2(0));
  if (kResultType == kInt32) y[at.w] = result.x;
  if (kResultType == kInt64) {
    y[2 * at.w] = result.x;
    y[2 * at.w + 1] = result.y;
  }
}
