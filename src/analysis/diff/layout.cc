#include "analysis/diff/layout.h"

#include <algorithm>
#include <numeric>

#include "ops/walk.h"

namespace sanderling::diffing {
namespace {

/// Beyond it, the orders of the axes are too many to try.
constexpr std::size_t kHighestTransposedRank = 6;
constexpr std::size_t kMostTranspositions = 24;

/// Neighbouring axes mostly stay together, as height and width do.
int parted_neighbours(const Permutation& permutation) {
  int parted = 0;
  for (std::size_t axis = 1; axis < permutation.size(); ++axis)
    parted += permutation[axis] != permutation[axis - 1] + 1 ? 1 : 0;
  return parted;
}

/// The orders of b's axes, other than its own, that give a's shape.
std::vector<Permutation> transpositions(const Shape& a, const Shape& b) {
  std::vector<Permutation> found;
  if (b.size() > kHighestTransposedRank || !std::ranges::is_permutation(a, b)) return found;
  Permutation order(b.size());
  std::iota(order.begin(), order.end(), 0);
  while (std::ranges::next_permutation(order).found) {
    if (std::ranges::equal(a, order, {}, {}, [&](int axis) { return b[axis]; }))
      found.push_back(order);
  }
  std::ranges::stable_sort(found, {}, parted_neighbours);
  found.resize(std::min(found.size(), kMostTranspositions));
  return found;
}

}  // namespace

Layout::Layout(const Shape& view, const Permutation& permutation) {
  const Integers strides = strides_of(view);
  for (const int axis : permutation) {
    sizes_.push_back(view[axis]);
    strides_.push_back(strides[axis]);
  }
}

std::int64_t Layout::place_in_b(std::int64_t place_in_a) const {
  if (!transposes()) return place_in_a;
  std::int64_t place = 0;
  for (std::size_t axis = sizes_.size(); axis-- > 0; place_in_a /= sizes_[axis])
    place += place_in_a % sizes_[axis] * strides_[axis];
  return place;
}

template <typename Visit>
void Layout::walk(std::size_t count, const Visit& visit) const {
  ops::StridedWalk places;
  for (std::size_t axis = sizes_.size(); axis-- > 0;)
    places.add_outer_axis(sizes_[axis], strides_[axis]);
  for (std::size_t place = 0; place < count; ++place) visit(place, places.next());
}

std::vector<double> Layout::to_a(std::vector<double> b) const {
  if (!transposes()) return b;
  std::vector<double> a(b.size());
  walk(a.size(), [&](std::size_t in_a, std::size_t in_b) { a[in_a] = b[in_b]; });
  return a;
}

std::vector<double> Layout::to_b(std::vector<double> a) const {
  if (!transposes()) return a;
  std::vector<double> b(a.size());
  walk(a.size(), [&](std::size_t in_a, std::size_t in_b) { b[in_b] = a[in_a]; });
  return b;
}

Shape squeezed(const Shape& shape) {
  Shape result = shape;
  std::erase(result, 1);
  return result;
}

std::vector<Layout> possible_layouts(const Shape& a, const Shape& b) {
  const std::int64_t count = element_count(a);
  if (count != element_count(b)) return {};
  if (count <= 1) return {Layout()};
  const Shape left = squeezed(a);
  const Shape right = squeezed(b);
  std::vector<Layout> layouts;
  for (const Permutation& order : transpositions(left, right)) layouts.emplace_back(right, order);
  const bool must_transpose = !layouts.empty() && left != right;
  layouts.emplace(must_transpose ? layouts.end() : layouts.begin());
  if (std::ranges::is_permutation(left, right)) return layouts;
  // Channels may move from one end to the other while the remaining axes merge or split.
  if (left.front() == right.back())
    layouts.emplace_back(Shape{count / right.back(), right.back()}, Permutation{1, 0});
  if (left.back() == right.front())
    layouts.emplace_back(Shape{right.front(), count / right.front()}, Permutation{1, 0});
  return layouts;
}

}  // namespace sanderling::diffing
