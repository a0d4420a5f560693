/// Integer arithmetic on sizes that come from files.
#pragma once

#include <cstdint>

#include "base/error.h"

namespace sanderling {

inline std::int64_t checked_add(std::int64_t a, std::int64_t b) {
  std::int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(ErrorCode::kLimitExceeded, "the size {} + {} overflows 64 bits", a, b);
  }
  return sum;
}

inline std::int64_t checked_multiply(std::int64_t a, std::int64_t b) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(ErrorCode::kLimitExceeded, "the size {} x {} overflows 64 bits", a, b);
  }
  return product;
}

/// For `count` >= 0 and `unit` > 0.
constexpr std::int64_t divide_up(std::int64_t count, std::int64_t unit) {
  return (count + unit - 1) / unit;
}

constexpr std::int64_t round_up(std::int64_t count, std::int64_t unit) {
  return divide_up(count, unit) * unit;
}

}  // namespace sanderling
