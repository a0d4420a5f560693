// Functions of two floats.
#include "unary.glsl"

const int kWholePowerBits = 5;

float whole_power(float base, int exponent) {
  float result = 1;
  [[unroll]] for (int bit = 0; bit < kWholePowerBits; ++bit, base *= base)
    result = (exponent >> bit & 1) != 0 ? result * base : result;
  return result;
}

// GLSL's pow() is defined only for a positive base, and is not exact even for whole results.
float power(float base, float exponent) {
  if (exponent == 0 || base == 1) return 1;
  if (is_nan(base) || is_nan(exponent)) return NOT_A_NUMBER;
  bool is_whole = exponent == floor(exponent);
  if (is_whole && exponent > 0 && exponent < 1 << kWholePowerBits)
    return whole_power(base, int(exponent));
  if (base < 0 && !is_infinite(base) && !is_whole) return NOT_A_NUMBER;
  float magnitude = base == -1 ? 1 : exponent == 0.5 ? square_root(base) : pow(abs(base), exponent);
  if (base == 0 || is_infinite(base)) magnitude = (base == 0) == (exponent > 0) ? 0 : INFINITY;
  bool is_odd = is_whole && exponent != 2 * floor(exponent / 2);
  return is_odd && floatBitsToInt(base) < 0 ? -magnitude : magnitude;
}

float log_add_exp(float a, float b) {
  return a == b && is_infinite(a) ? a : max(a, b) + log1p(exp(-abs(a - b)));
}

float apply_binary(int function, float a, float b) {
  bool has_nan = is_nan(a) || is_nan(b);
  switch (function) {
    case kSubtract: return a - b;
    case kMultiply: return a * b;
    case kDivide: return divide(a, b);
    case kMaximum: return has_nan ? NOT_A_NUMBER : max(a, b);
    case kMinimum: return has_nan ? NOT_A_NUMBER : min(a, b);
    case kPower: return power(a, b);
    case kPrelu: return a < 0 ? a * b : a;
    case kLogAddExp: return has_nan ? NOT_A_NUMBER : log_add_exp(a, b);
  }
  return a + b;
}
