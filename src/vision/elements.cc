#include "vision/elements.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

namespace sanderling::vision {
namespace {

/// IEEE binary16.
class Half {
 public:
  Half() = default;
  explicit Half(double value) {
    const double magnitude = std::min(std::abs(value), 65536.0);
    const int exponent = std::max(std::ilogb(magnitude), -14);
    // The leading one, and any carry from rounding, add to the exponent's field.
    const int steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 10 - exponent)));
    bits_ = static_cast<std::uint16_t>((value < 0 ? kSign : 0) + (exponent + 14) * 1024 + steps);
  }

  explicit operator double() const {
    const int field = (bits_ >> 10) & 31;
    const int fraction = bits_ & 1023;
    double magnitude =
        field == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, field - 25);
    if (field == 31) magnitude = fraction == 0 ? INFINITY : NAN;
    return (bits_ & kSign) != 0 ? -magnitude : magnitude;
  }

 private:
  static constexpr int kSign = 0x8000;
  std::uint16_t bits_ = 0;
};

/// Calls `use` with a zero of the type, if it is one that classifiers use.
template <typename Use>
void with_type(DType dtype, const Use& use) {
  switch (dtype) {
    case DType::kFloat16: return use(Half());
    case DType::kFloat32: return use(0.0F);
    case DType::kFloat64: return use(0.0);
    case DType::kInt8: return use(std::int8_t{0});
    case DType::kUInt8: return use(std::uint8_t{0});
    case DType::kInt16: return use(std::int16_t{0});
    case DType::kUInt16: return use(std::uint16_t{0});
    case DType::kInt32: return use(std::int32_t{0});
    default: return;
  }
}

}  // namespace

bool is_float(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kFloat32 || dtype == DType::kFloat64;
}

std::optional<IntegerRange> integer_range(DType dtype) {
  std::optional<IntegerRange> range;
  with_type(dtype, [&]<typename T>(T /*zero*/) {
    if constexpr (std::is_integral_v<T>) {
      range = {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    }
  });
  return range;
}

double read_element(const TensorView& tensor, std::size_t index) {
  double value = 0;
  with_type(tensor.dtype(), [&](auto element) {
    std::memcpy(&element, &tensor.bytes()[index * sizeof element], sizeof element);
    value = static_cast<double>(element);
  });
  return value;
}

void write_element(Tensor& tensor, std::size_t index, double value) {
  with_type(tensor.dtype(), [&]<typename T>(T /*zero*/) {
    const auto element = static_cast<T>(value);
    std::memcpy(&tensor.mutable_bytes()[index * sizeof element], &element, sizeof element);
  });
}

}  // namespace sanderling::vision
