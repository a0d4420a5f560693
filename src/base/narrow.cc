#include "base/narrow.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/checked.h"
#include "base/tensor.h"

namespace sanderling {
namespace {

constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();
constexpr int kPowerBias = 127;
constexpr std::uint8_t kPowerNan = 0xFF;

/// The codes are those of magnitudes, without the sign bit.
struct FloatLayout {
  int sign;
  int fraction_bits;
  int bias;
  int largest;
  int overflow;
  int nan;  ///< If it equals `sign`, it takes the place of negative zero.

  bool has_infinity() const { return overflow > largest && overflow != nan; }
};

FloatLayout layout_of(DType dtype) {
  switch (dtype) {
    case DType::kFloat8E4M3FN: return {0x80, 3, 7, 0x7E, 0x7F, 0x7F};
    case DType::kFloat8E4M3FNUZ: return {0x80, 3, 8, 0x7F, 0x80, 0x80};
    case DType::kFloat8E5M2: return {0x80, 2, 15, 0x7B, 0x7C, 0x7E};
    case DType::kFloat8E5M2FNUZ: return {0x80, 2, 16, 0x7F, 0x80, 0x80};
    case DType::kFloat4E2M1FN: return {0x8, 1, 1, 0x7, 0x7, 0};
    default: fail(ErrorCode::kWrongType, "expected narrow floats, not {}", to_string(dtype));
  }
}

template <int Bits>
void unpack_each(const std::byte* packed, std::span<std::byte> codes) {
  constexpr std::size_t kPerByte = 8 / Bits;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    codes[i] = packed[i / kPerByte] >> (i % kPerByte * Bits) & std::byte{(1 << Bits) - 1};
  }
}

}  // namespace

int bit_count(DType dtype) {
  switch (dtype) {
    case DType::kInt2:
    case DType::kUInt2: return 2;
    case DType::kInt4:
    case DType::kUInt4:
    case DType::kFloat4E2M1FN: return 4;
    default: return static_cast<int>(element_size(dtype)) * 8;
  }
}

bool is_narrow_float(DType dtype) { return is_float(dtype) && element_size(dtype) == 1; }

double from_narrow_float(DType dtype, std::uint8_t bits) {
  if (dtype == DType::kFloat8E8M0FNU) {
    return bits == kPowerNan ? kNotANumber : std::ldexp(1.0, bits - kPowerBias);
  }
  const FloatLayout layout = layout_of(dtype);
  const int code = bits & (layout.sign - 1);
  const double sign = (bits & layout.sign) != 0 ? -1 : 1;
  if (layout.nan == layout.sign && bits == layout.nan) return kNotANumber;
  if (code > layout.largest) {
    const bool is_infinite = layout.has_infinity() && code == layout.overflow;
    return std::copysign(is_infinite ? std::numeric_limits<double>::infinity() : kNotANumber, sign);
  }
  const int exponent = std::max(code >> layout.fraction_bits, 1);
  const int fraction = code - ((exponent - 1) << layout.fraction_bits);
  return sign * std::ldexp(fraction, exponent - layout.bias - layout.fraction_bits);
}

std::uint8_t to_narrow_float(DType dtype, double value) {
  if (dtype == DType::kFloat8E8M0FNU) return to_power_of_two(value, PowerRounding::kNearest, false);
  const FloatLayout layout = layout_of(dtype);
  const int sign = std::signbit(value) ? layout.sign : 0;
  if (std::isnan(value)) return sign | layout.nan;
  if (std::isinf(value)) return sign | layout.overflow;
  // A fraction that rounds up carries into the exponent, as it should.
  const double magnitude = std::abs(value);
  const int exponent = std::max(std::ilogb(magnitude), 1 - layout.bias);
  const double fraction = std::nearbyint(std::ldexp(magnitude, layout.fraction_bits - exponent));
  const int code =
      ((exponent + layout.bias - 1) << layout.fraction_bits) + static_cast<int>(fraction);
  if (code == 0 && layout.nan == layout.sign) return 0;
  return sign | (code > layout.largest ? layout.overflow : code);
}

double largest_narrow_float(DType dtype) {
  return from_narrow_float(
      dtype, dtype == DType::kFloat8E8M0FNU ? kPowerNan - 1 : layout_of(dtype).largest);
}

std::uint8_t to_power_of_two(double value, PowerRounding rounding, bool saturate) {
  const std::uint8_t overflow = saturate ? kPowerNan - 1 : kPowerNan;
  if (std::isnan(value)) return kPowerNan;
  if (std::isinf(value)) return overflow;
  if (value == 0) return 0;
  int exponent = std::ilogb(value);
  const double fraction = std::ldexp(std::abs(value), -exponent);
  if (rounding == PowerRounding::kUp && fraction > 1) ++exponent;
  if (rounding == PowerRounding::kNearest && fraction >= 1.5) ++exponent;
  return exponent > kPowerBias ? overflow : std::max(exponent + kPowerBias, 0);
}

std::int64_t packed_byte_count(DType dtype, std::span<const std::int64_t> shape) {
  return divide_up(element_count(shape) * bit_count(dtype), 8);
}

void unpack_bits(const std::byte* packed, int bits, std::span<std::byte> codes) {
  if (bits == 1) return unpack_each<1>(packed, codes);
  if (bits == 2) return unpack_each<2>(packed, codes);
  if (bits == 4) return unpack_each<4>(packed, codes);
  unpack_each<8>(packed, codes);
}

Tensor stored_tensor(DType dtype, Shape shape, std::span<const std::byte> bytes,
                     std::shared_ptr<const void> owner) {
  if (!is_sub_byte(dtype)) return {TensorView(dtype, std::move(shape), bytes), std::move(owner)};
  const std::int64_t required = packed_byte_count(dtype, shape);
  if (std::ssize(bytes) != required) {
    fail(ErrorCode::kWrongByteCount, "{}{} needs {} bytes, but {} were given", to_string(dtype),
         to_string(shape), required, bytes.size());
  }
  Tensor tensor = allocate_tensor(dtype, std::move(shape));
  unpack_bits(bytes.data(), bit_count(dtype), tensor.mutable_bytes());
  return tensor;
}

}  // namespace sanderling
