#include "analysis/diff/likeness.h"

#include <algorithm>
#include <cmath>

namespace sanderling::diffing {
namespace {

constexpr std::int64_t kSampledElements = 1024;

/// Spreads the samples by the golden ratio, which no axis's size is in step with.
std::int64_t sampled_place(std::int64_t sample, std::int64_t count) {
  if (count <= kSampledElements) return sample;
  const double turns = static_cast<double>(sample) * 0.6180339887498949;
  return static_cast<std::int64_t>((turns - std::floor(turns)) * static_cast<double>(count));
}

Likeness likeness_under(const Point& a, const Point& b, const Layout& layout) {
  const RealReader read_a(a.tensor, a.encoding);
  const RealReader read_b(b.tensor, b.encoding);
  const auto size = static_cast<std::int64_t>(a.tensor.size());
  Reals left;
  Reals right;
  double sum_a = 0;
  double sum_b = 0;
  for (std::int64_t sample = 0; sample < std::min(size, kSampledElements); ++sample) {
    const std::int64_t place = sampled_place(sample, size);
    const double x = read_a(place);
    const double y = read_b(layout.place_in_b(place));
    if (!is_ordinary(x) || !is_ordinary(y)) continue;
    sum_a += left.emplace_back(x);
    sum_b += right.emplace_back(y);
  }
  if (left.empty()) return {layout, 1, 0};
  const Sums sums = Sums::of(left, right);
  if (sums.squared_error == 0) return {layout, 0, 1};
  const auto count = static_cast<double>(sums.count);
  const double spread =
      (sums.squares_a - sum_a * sum_a / count) * (sums.squares_b - sum_b * sum_b / count);
  return {layout, std::sqrt(sums.squared_error / std::max(sums.squares_a, sums.squares_b)),
          spread > 0 ? (sums.products - sum_a * sum_b / count) / std::sqrt(spread) : 0};
}

}  // namespace

Likeness likeness_of(const Point& a, const Point& b) {
  std::optional<Likeness> best;
  for (const Layout& layout : possible_layouts(a.tensor.shape(), b.tensor.shape())) {
    Likeness next = likeness_under(a, b, layout);
    // A less likely layout has to be clearly better.
    if (!best || 1 - next.correlation < (1 - best->correlation) / 2 - 1e-9) best = std::move(next);
    if (best->error == 0) break;
  }
  return best.value_or(Likeness());
}

Pair pair_up(const Pairing& pairing, int a, int b, Method method) {
  Pair pair = {{a, b}, method};
  if (a == kNone || b == kNone) return pair;
  const Point& left = pairing.point(kA, a);
  const Point& right = pairing.point(kB, b);
  const bool is_output = left.role == Role::kOutput || right.role == Role::kOutput;
  if (is_output && left.tensor.shape() == right.tensor.shape()) return pair;
  // Recorded integers mean nothing until they have a twin.
  Point recorded = left.value ? right : left;
  if (const Point& twin = left.value ? left : right;
      !recorded.value && recorded.encoding.dtype == twin.encoding.dtype)
    recorded.encoding = twin.encoding;
  pair.layout = (left.value ? likeness_of(left, recorded) : likeness_of(recorded, right)).layout;
  return pair;
}

}  // namespace sanderling::diffing
