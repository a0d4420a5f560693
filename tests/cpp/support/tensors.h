/// Making and comparing tensors in tests.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <initializer_list>
#include <random>
#include <vector>

#include "base/tensor.h"

namespace sanderling::test {

/// Seeded, so that a failure repeats.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  /// Both bounds are included.
  std::int64_t between(std::int64_t lowest, std::int64_t highest);
  float real(float lowest, float highest);
  bool chance(float probability = 0.5F) { return real(0, 1) < probability; }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, std::ssize(choices) - 1)];
  }

  /// Floats in [-1, 1); 8-bit integers over their whole range; wider ones within 1000 of zero.
  Tensor tensor(DType dtype, const Shape& shape);

 private:
  std::mt19937_64 engine_;
};

/// A list.
Tensor floats(const std::vector<float>& values);
/// These two have rank 0.
Tensor number(float value);
Tensor text(const std::string& value);

/// The stored numbers, without any quantisation applied.
std::vector<double> numbers(const Tensor& tensor);

/// The same type and shape, and each stored number within `tolerance`. NaN equals NaN.
testing::AssertionResult close(const Tensor& actual, const Tensor& expected, double tolerance = 0);

}  // namespace sanderling::test
