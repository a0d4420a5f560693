// Functions of floats. Each is within a few units in the last place of 1 or of its
// result, whichever is larger, over all floats; NaN gives NaN.
#if defined(SANDERLING_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef SANDERLING_MATH_INL_H
#undef SANDERLING_MATH_INL_H
#else
#define SANDERLING_MATH_INL_H
#endif

#include <numbers>

#include "kernels/simd-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {

HWY_INLINE Floats add(Floats a, Floats b) { return a + b; }
HWY_INLINE Floats maximum(Floats a, Floats b) {
  return IfThenElse(IsNaN(a), a, max_or_second(a, b));
}
HWY_INLINE Floats minimum(Floats a, Floats b) {
  return IfThenElse(IsNaN(a), a, min_or_second(a, b));
}

/// The coefficients run from the constant term up.
template <typename... Higher>
HWY_INLINE Floats polynomial(Floats x, float constant, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(constant);
  } else {
    return MulAdd(polynomial(x, higher...), x, splat(constant));
  }
}

/// x times 2 to a whole power between -252 and 254.
HWY_INLINE Floats times_power_of_two(Floats x, Floats power) {
#if HWY_TARGET == HWY_AVX3
  return {_mm512_scalef_ps(x.raw, power.raw)};
#else
  constexpr int kMantissaBits = 23;
  const Integers bias = Set(kIntegers, 127);
  const Integers whole = round_to_integers(power);
  const Integers half = ShiftRight<1>(whole);
  return x * BitCast(kFloats, ShiftLeft<kMantissaBits>(half + bias)) *
         BitCast(kFloats, ShiftLeft<kMantissaBits>(whole - half + bias));
#endif
}

HWY_INLINE Floats exp(Floats x) {
  // ln 2 in two parts, the first with so few bits that its multiples are exact.
  constexpr float kLn2High = 355.0F / 512;
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);
  x = clamp(x, splat(-104), splat(89));  // Beyond these the result is 0 or infinite.
  const Floats power = Round(x * splat(std::numbers::log2e_v<float>));
  const Floats rest = NegMulAdd(power, splat(kLn2Low), NegMulAdd(power, splat(kLn2High), x));
  const Floats series =
      polynomial(rest, 1.0F, 1.0F, 1.0F / 2, 1.0F / 6, 1.0F / 24, 1.0F / 120, 1.0F / 720);
  return times_power_of_two(series, power);
}

/// 2 to the x, at half the cost of exp(). It may be 0 from -126.5 down, and infinite from 127.5 up.
HWY_INLINE Floats quick_exp2(Floats x) {
#if HWY_TARGET == HWY_AVX3
  const Floats rest = {_mm512_reduce_ps(x.raw, _MM_FROUND_TO_NEAREST_INT)};
#else
  constexpr int kMantissaBits = 23;
  // Adding this rounds to a whole number, and leaves that, with the exponent's bias, in the low
  // bits.
  const Floats rounder = splat(0x1.8p23F + 127);
  x = clamp(x, splat(-127), splat(128));
  const Floats rounded = x + rounder;
  const Floats rest = x - (rounded - rounder);
#endif
  // A minimax fit on [-0.5, 0.5], with a relative error of 1e-7.
  const Floats series = polynomial(rest, 1.0F, 0.693146978F, 0.240222421F, 0.0555073375F,
                                   0.00967151286F, 0.00132647271F);
#if HWY_TARGET == HWY_AVX3
  return times_power_of_two(series, x - rest);
#else
  return series * BitCast(kFloats, ShiftLeft<kMantissaBits>(BitCast(kIntegers, rounded)));
#endif
}

inline constexpr float kLog2E = std::numbers::log2e_v<float>;

/// x times the sigmoid of `gate`.
HWY_INLINE Floats gated(Floats x, Floats gate) {
  return x / (splat(1) + quick_exp2(gate * splat(-kLog2E)));
}

HWY_INLINE Floats log(Floats x) {
  constexpr int kMantissaBits = 23;
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const auto is_subnormal = x < splat(std::numeric_limits<float>::min());
  const Integers bits = BitCast(kIntegers, IfThenElse(is_subnormal, x * splat(0x1p23F), x));
  // x is m times 2 to a power, with m between the square roots of a half and of 2.
  const Integers power = ShiftRight<kMantissaBits>(bits - BitCast(kIntegers, splat(0.70710678F)));
  const Floats m = BitCast(kFloats, bits - ShiftLeft<kMantissaBits>(power));
  const Floats s = (m - splat(1)) / (m + splat(1));
  const Floats result =
      MulAdd(ConvertTo(kFloats, power) - IfThenElseZero(is_subnormal, splat(kMantissaBits)),
             splat(std::numbers::ln2_v<float>),
             s * polynomial(s * s, 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9));
  // Infinity and NaN are their own square roots, and that of a negative number is NaN.
  const Floats exception = IfThenElse(x == Zero(kFloats), splat(-kInfinity), Sqrt(x));
  return IfThenElse(And(x > Zero(kFloats), x < splat(kInfinity)), result, exception);
}

HWY_INLINE Floats tanh(Floats x) {
  const Floats near_zero =
      x * polynomial(x * x, 1.0F, -1.0F / 3, 2.0F / 15, -17.0F / 315, 62.0F / 2835);
  const Floats size = splat(1) - gated(splat(2), splat(-2) * Abs(x));
  return IfThenElse(Abs(x) < splat(0.3F), near_zero, CopySignToAbs(size, x));
}

/// erfc of |x|, by formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE Floats erfc_of_size(Floats x) {
  const Floats t = splat(1) / MulAdd(Abs(x), splat(0.3275911F), splat(1));
  return t * quick_exp2(x * x * splat(-kLog2E)) *
         polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F);
}

HWY_INLINE Floats erf(Floats x) {
  const Floats near_zero = x * splat(2 * std::numbers::inv_sqrtpi_v<float>) *
                           polynomial(x * x, 1.0F, -1.0F / 3, 1.0F / 10, -1.0F / 42, 1.0F / 216);
  return IfThenElse(Abs(x) < splat(0.4F), near_zero, CopySignToAbs(splat(1) - erfc_of_size(x), x));
}

HWY_INLINE Floats gelu(Floats x) {
  const Floats tail = splat(0.5F) * erfc_of_size(x * splat(1 / std::numbers::sqrt2_v<float>));
  return x * IfThenElse(x < Zero(kFloats), tail, splat(1) - tail);
}

HWY_INLINE Floats gelu_tanh(Floats x) {
  constexpr auto kSlope = static_cast<float>(2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi);
  return gated(x, x * polynomial(x * x, kSlope, kSlope * 0.044715F));
}

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif
#endif
