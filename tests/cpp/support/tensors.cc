#include "support/tensors.h"

#include <algorithm>
#include <cmath>

#include "graph/elements.h"

namespace sanderling::test {

std::int64_t Random::between(std::int64_t lowest, std::int64_t highest) {
  return lowest + static_cast<std::int64_t>(engine_() % (highest - lowest + 1));
}

float Random::real(float lowest, float highest) {
  constexpr std::int64_t kSteps = 1 << 24;
  return lowest + (highest - lowest) * (static_cast<float>(between(0, kSteps - 1)) / kSteps);
}

Tensor Random::tensor(DType dtype, const Shape& shape) {
  constexpr std::int64_t kLargest = 1000;
  Tensor result = allocate_tensor(dtype, shape);
  Writer writer(result);
  if (is_float(dtype)) {
    for (std::int64_t i = 0; i < writer.size(); ++i) writer.set_real(i, real(-1, 1));
    return result;
  }
  const auto [lowest, highest] = integer_range(dtype);
  for (std::int64_t i = 0; i < writer.size(); ++i) {
    writer.set_integer(i, between(std::max(lowest, -kLargest), std::min(highest, kLargest)));
  }
  return result;
}

Tensor floats(const std::vector<float>& values) {
  return make_tensor(values, {std::ssize(values)});
}

Tensor number(float value) { return make_tensor<float>({value}, {}); }
Tensor text(const std::string& value) { return make_tensor<std::string>({value}, {}); }

std::vector<double> numbers(const Tensor& tensor) { return Reader(tensor).reals(); }

testing::AssertionResult close(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return testing::AssertionFailure()
           << "it is " << to_string(actual.dtype()) << to_string(actual.shape()) << ", not "
           << to_string(expected.dtype()) << to_string(expected.shape());
  }
  const Reader got(actual);
  const Reader wanted(expected);
  for (std::int64_t i = 0; i < got.size(); ++i) {
    const double a = got.real(i);
    const double b = wanted.real(i);
    if (a == b || std::abs(a - b) <= tolerance || (std::isnan(a) && std::isnan(b))) continue;
    return testing::AssertionFailure() << "element " << i << " of " << to_string(actual.shape())
                                       << " is " << a << ", not " << b << " +- " << tolerance;
  }
  return testing::AssertionSuccess();
}

}  // namespace sanderling::test
