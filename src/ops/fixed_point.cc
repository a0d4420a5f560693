#include "ops/fixed_point.h"

#include <array>
#include <cmath>

namespace sanderling::ops::fixed_point {
namespace {

/// a * b / 2^15, with ties upward.
std::int64_t high_product(std::int64_t a, std::int64_t b) {
  return saturate<std::int16_t>((a * b + (1 << 14)) >> 15);
}

/// exp(x) for x in [-1/4, 0), by five terms of the series around -1/8.
std::int64_t exp_near_zero(std::int64_t x) {
  constexpr std::int64_t kAtCenter = 28918;
  constexpr std::int64_t kThird = 10923;
  const std::int64_t offset = x + (1 << 12);
  const std::int64_t square = high_product(offset, offset);
  const std::int64_t highest =
      shift_right(high_product(square, square), 2) + high_product(square, offset);
  const std::int64_t series = offset + shift_right(high_product(highest, kThird) + square, 1);
  return saturate<std::int16_t>(kAtCenter + high_product(kAtCenter, series));
}

/// exp(-x) for x above zero.
std::int64_t exp_of_negated(std::int64_t x, int fraction_bits) {
  // exp(-1/4), exp(-1/2), exp(-1) and so on. The next rounds to zero.
  constexpr std::array<std::int64_t, 6> kFactors = {25520, 19875, 12055, 4435, 600, 11};
  const std::int64_t quarter = std::int64_t{1} << (fraction_bits - 2);
  const std::int64_t quarters = (x - 1) / quarter;
  if (quarters >> kFactors.size() != 0) return 0;
  std::int64_t result = exp_near_zero((quarters * quarter - x) * (1 << (15 - fraction_bits)));
  for (std::size_t bit = 0; bit < kFactors.size(); ++bit) {
    if ((quarters >> bit & 1) != 0) result = high_product(result, kFactors[bit]);
  }
  return result;
}

constexpr std::int64_t kOneIn13Bits = 1 << 13;

/// 2 / (1 + x) for x in [0, 1), with 13 bits of fraction, by three rounds of Newton's method.
std::int64_t twice_reciprocal(std::int64_t x) {
  constexpr std::int64_t kIntercept = 23130;  // 48 / 17
  constexpr std::int64_t kSlope = -15420;     // -32 / 17
  const std::int64_t half = shift_right(x + kOne, 1);
  std::int64_t estimate = kIntercept + high_product(half, kSlope);
  for (int round = 0; round < 3; ++round) {
    estimate += 4 * high_product(estimate, kOneIn13Bits - high_product(half, estimate));
  }
  return estimate;
}

}  // namespace

std::int64_t shift_right(std::int64_t x, int bits) {
  const std::int64_t magnitude = (std::abs(x) + ((std::int64_t{1} << bits) >> 1)) >> bits;
  return x < 0 ? -magnitude : magnitude;
}

Multiplier::Multiplier(double factor) {
  mantissa_ = std::llround(std::ldexp(std::frexp(factor, &exponent_), 31));
  if (mantissa_ == std::int64_t{1} << 31) {
    mantissa_ /= 2;
    ++exponent_;
  }
  exponent_ = std::clamp(exponent_, -62, 31);
}

std::int64_t Multiplier::times(std::int64_t x) const {
  const std::int64_t scaled =
      saturate<std::int32_t>(saturate<std::int32_t>(x) << std::max(exponent_, 0));
  return shift_right((scaled * mantissa_ + (1 << 30)) >> 31, std::max(-exponent_, 0));
}

std::int64_t sigmoid(std::int64_t x, int fraction_bits) {
  if (x == 0) return 1 << 14;
  const std::int64_t upper =
      saturate<std::int16_t>(2 * twice_reciprocal(exp_of_negated(std::abs(x), fraction_bits)));
  return x > 0 ? upper : kOne - upper;
}

std::int64_t tanh(std::int64_t x, int fraction_bits) {
  if (x == 0) return 0;
  const std::int64_t twice = twice_reciprocal(exp_of_negated(std::abs(x), fraction_bits - 1));
  const std::int64_t magnitude = saturate<std::int16_t>(4 * (twice - kOneIn13Bits));
  return x > 0 ? magnitude : -magnitude;
}

}  // namespace sanderling::ops::fixed_point
