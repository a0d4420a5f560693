/// The integer arithmetic of TFLite's LSTM. A recurrence feeds each rounding into the next step, so
/// only the same arithmetic stays near TFLite's results.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace sanderling::ops::fixed_point {

/// Stands for 1 among numbers with 15 bits of fraction.
inline constexpr std::int64_t kOne = 32767;

template <typename T>
std::int64_t saturate(std::int64_t x) {
  return std::clamp<std::int64_t>(x, std::numeric_limits<T>::min(), std::numeric_limits<T>::max());
}

/// x / 2^bits, with ties away from zero.
std::int64_t shift_right(std::int64_t x, int bits);

/// A factor, as 31 bits and an exponent.
class Multiplier {
 public:
  /// The factor is finite, and not negative.
  explicit Multiplier(double factor);
  Multiplier() = default;

  /// Saturates x to 32 bits. It rounds twice: after the multiplication, and after the shift.
  std::int64_t times(std::int64_t x) const;

 private:
  std::int64_t mantissa_ = 0;
  int exponent_ = 0;
};

/// Both take 16 bits, of which `fraction_bits` (9 to 15) are a fraction, and give 15 of fraction.
std::int64_t sigmoid(std::int64_t x, int fraction_bits);
std::int64_t tanh(std::int64_t x, int fraction_bits);

}  // namespace sanderling::ops::fixed_point
