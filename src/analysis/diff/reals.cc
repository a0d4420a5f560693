#include "analysis/diff/reals.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <string>

namespace sanderling::diffing {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr double kHuge = 1e9;
/// The relative error within which two huge values are the same.
constexpr double kHugeRounding = 1e-6;

}  // namespace

RealReader::RealReader(const TensorView& tensor, const Encoding& encoding) : tensor_(tensor) {
  if (tensor.dtype() != DType::kString) numbers_.emplace(tensor, encoding.quantization.get());
}

double RealReader::operator()(std::int64_t place) const {
  if (numbers_) return numbers_->real(place);
  const std::size_t hash = std::hash<std::string>()(tensor_.values<std::string>()[place]);
  return 1 + std::ldexp(static_cast<double>(hash), -std::numeric_limits<std::size_t>::digits);
}

Reals reals_of(const TensorView& tensor, const Encoding& encoding, const Stop& stop) {
  stop.check();
  if (tensor.dtype() == DType::kFloat32 && is_aligned(tensor.dtype(), tensor.bytes().data()))
    return {tensor.values<float>().begin(), tensor.values<float>().end()};
  const RealReader read(tensor, encoding);
  Poller poller(stop);
  Reals reals(tensor.size());
  for (std::int64_t place = 0; place < std::ssize(reals); ++place) {
    reals[place] = read(place);
    poller.poll();
  }
  return reals;
}

Tensor encode(const Reals& reals, const Shape& shape, const Encoding& encoding, const Stop& stop) {
  Tensor tensor = allocate_tensor(encoding.dtype, shape);
  Writer writer(tensor, encoding.quantization.get());
  Poller poller(stop);
  for (std::int64_t place = 0; place < std::ssize(reals); ++place) {
    writer.set_real(place, reals[place]);
    poller.poll();
  }
  return tensor;
}

bool is_ordinary(double x) { return std::abs(x) < kHuge; }

Interval interval_of(const Reals& reals) {
  Interval interval = {kEndless, -kEndless};
  for (const double x : reals) {
    if (is_ordinary(x)) interval = {std::min(interval.lowest, x), std::max(interval.highest, x)};
  }
  return interval.span() < 0 ? Interval() : interval;
}

Interval interval_of(const Encoding& encoding) {
  const auto real = [&](std::int64_t stored) {
    return static_cast<double>(stored - encoding.zero_point()) * encoding.scale();
  };
  const IntegerRange range = integer_range(encoding.dtype);
  return {real(range.lowest), real(range.highest)};
}

Reals clipped(Reals reals, const Encoding& grid) {
  if (!grid.is_per_tensor()) return reals;
  const Interval range = interval_of(grid);
  for (double& x : reals) x = std::clamp(x, range.lowest, range.highest);
  return reals;
}

double root_mean_square(const Reals& reals) {
  double squares = 0;
  for (const double x : reals) squares += is_ordinary(x) ? x * x : 0;
  return reals.empty() ? 0 : std::sqrt(squares / static_cast<double>(reals.size()));
}

Sums Sums::of(const Reals& a, const Reals& b) {
  Sums sums = {.count = std::ssize(a)};
  if (a.size() != b.size()) return {.squared_error = kEndless, .max_error = kEndless};
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::isnan(a[i]) && std::isnan(b[i])) continue;
    sums.unequal += a[i] == b[i] ? 0 : 1;
    if (!std::isfinite(a[i]) || !std::isfinite(b[i])) {
      if (a[i] != b[i]) sums.squared_error = sums.max_error = kEndless;
      continue;
    }
    const double error = std::abs(a[i] - b[i]);
    if (!is_ordinary(a[i]) && error <= kHugeRounding * std::abs(a[i])) continue;
    sums.squares_a += a[i] * a[i];
    sums.squares_b += b[i] * b[i];
    sums.products += a[i] * b[i];
    sums.squared_error += error * error;
    sums.max_error = std::max(sums.max_error, error);
  }
  return sums;
}

Sums& Sums::operator+=(const Sums& other) {
  count += other.count;
  unequal += other.unequal;
  squares_a += other.squares_a;
  squares_b += other.squares_b;
  products += other.products;
  squared_error += other.squared_error;
  max_error = std::max(max_error, other.max_error);
  return *this;
}

double Sums::relative(double squares) const {
  if (squares == 0 || std::isinf(squares)) return squares;
  const double norm = squares_a > 0 ? squares_a : squares_b;
  return norm > 0 ? std::sqrt(squares / norm) : 0;
}

double Sums::unequal_share() const {
  if (std::isinf(squared_error)) return 1;
  return unequal == 0 ? 0 : static_cast<double>(unequal) / static_cast<double>(count);
}

Distance Sums::distance() const {
  if (squared_error == 0) return {.snr_db = kEndless};
  if (std::isinf(squared_error)) return {kEndless, kEndless, kEndless, -kEndless, 0};
  const double norms = std::sqrt(squares_a) * std::sqrt(squares_b);
  return {.max_error = max_error,
          .mse = squared_error / static_cast<double>(count),
          .relative_error = relative_error(),
          .snr_db = 10 * std::log10(squares_a / squared_error),
          .cosine = norms > 0 ? std::clamp(products / norms, -1.0, 1.0) : 0};
}

}  // namespace sanderling::diffing
