/// The ways in which two tensors may hold the same elements in different orders.
#pragma once

#include <cstdint>
#include <vector>

#include "base/tensor.h"
#include "graph/op.h"

namespace sanderling::diffing {

/// Brings a tensor of B into the order of its twin in A.
class Layout {
 public:
  /// The same order.
  Layout() = default;
  /// B is reshaped to `view`, and then transposed.
  Layout(const Shape& view, const Permutation& permutation);

  bool transposes() const { return !sizes_.empty(); }
  /// The place in B of an element of A.
  std::int64_t place_in_b(std::int64_t place_in_a) const;
  std::vector<double> to_a(std::vector<double> b) const;
  std::vector<double> to_b(std::vector<double> a) const;

 private:
  template <typename Visit>
  void walk(std::size_t count, const Visit& visit) const;

  Shape sizes_;  // These two go by A's axes.
  Integers strides_;
};

/// Without its axes of size 1.
Shape squeezed(const Shape& shape);

/// The likeliest comes first. There are none if the sizes differ.
std::vector<Layout> possible_layouts(const Shape& a, const Shape& b);

}  // namespace sanderling::diffing
