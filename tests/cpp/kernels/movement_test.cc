#include "ops/movement.h"

#include <numeric>

#include "ops/build.h"
#include "ops/resize.h"
#include "support/kernel_case.h"

namespace sanderling::test {
namespace {

Encoding any_encoding(KernelCase& c) {
  if (c.chance(0.3F)) return c.bytes();
  return {c.pick({DType::kFloat32, DType::kFloat32, DType::kFloat16, DType::kInt64})};
}

/// One axis may be long, and the others are short.
Shape any_shape(KernelCase& c) {
  Shape shape(c.between(1, 5));
  for (std::int64_t& size : shape) size = c.between(1, 4);
  shape[c.between(0, std::ssize(shape) - 1)] = c.awkward_size(c.chance(0.1F) ? 1500 : 130);
  return shape;
}

TEST(Kernels, Transpose) {
  for_each_seed(200, [](KernelCase& c) {
    const Shape shape = any_shape(c);
    Permutation permutation(shape.size());
    std::iota(permutation.begin(), permutation.end(), 0);
    for (std::int64_t i = 1; i < std::ssize(shape); ++i)
      std::swap(permutation[i], permutation[c.between(0, i)]);
    Value* x = c.input(any_encoding(c), shape);
    c.expect_agreement(c.builder().add(ops::Transpose{permutation}, {x}), "transpose");
  });
}

TEST(Kernels, Slice) {
  for_each_seed(120, [](KernelCase& c) {
    const Shape shape = any_shape(c);
    std::array<Integers, 4> lists;
    auto& [starts, ends, axes, steps] = lists;
    for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      axes.push_back(axis);
      steps.push_back(c.pick({1, 1, 1, 2, -1, -3}));
      starts.push_back(c.between(0, shape[axis] - 1));
      ends.push_back(steps.back() > 0 ? starts.back() + c.between(1, 200) : -10000);
    }
    std::vector<Value*> inputs = {c.input(any_encoding(c), shape)};
    for (const Integers& list : lists) inputs.push_back(ops::integers(c.builder(), list));
    c.expect_agreement(c.builder().add(ops::Slice{}, inputs), "slice");
  });
}

TEST(Kernels, Expand) {
  for_each_seed(60, [](KernelCase& c) {
    const Shape shape = any_shape(c);
    Shape small = shape;
    for (std::int64_t& size : small) size = c.chance() ? 1 : size;
    Value* x = c.input(any_encoding(c), small);
    c.expect_agreement(c.builder().add(ops::Expand{}, {x, ops::integers(c.builder(), shape)}),
                       "expand");
  });
}

TEST(Kernels, Concat) {
  for_each_seed(100, [](KernelCase& c) {
    Shape shape = any_shape(c);
    const Encoding encoding = any_encoding(c);
    const auto axis = static_cast<int>(c.between(0, std::ssize(shape) - 1));
    std::vector<Value*> parts = {c.input(encoding, shape)};
    while (c.chance(0.6F)) {
      shape[axis] = c.between(0, 5);
      parts.push_back(c.input(encoding, shape));
    }
    c.expect_agreement(c.builder().add(ops::Concat{axis}, parts), "concat");
  });
}

TEST(Kernels, Pad) {
  for_each_seed(100, [](KernelCase& c) {
    const Shape shape = any_shape(c);
    const Encoding encoding = any_encoding(c);
    Integers pads(2 * shape.size());
    for (std::int64_t& pad : pads) pad = c.pick({0, 0, 0, 1, 2});
    const std::vector<Value*> inputs = {c.input(encoding, shape), ops::integers(c.builder(), pads),
                                        c.chance() ? c.input(encoding, Shape{}) : nullptr};
    c.expect_agreement(c.builder().add(ops::Pad{}, inputs), "pad");
  });
}

TEST(Kernels, NearestResizeByWholeFactors) {
  for_each_seed(40, [](KernelCase& c) {
    const Shape shape = any_shape(c);
    Shape sizes = shape;
    for (std::int64_t& size : sizes) size *= c.pick({1, 1, 2});
    const ops::Resize op = {ops::Resize::Mode::kNearest, ops::Resize::Coordinates::kAsymmetric};
    Value* x = c.input(any_encoding(c), shape);
    c.expect_agreement(c.builder().add(op, {x, ops::integers(c.builder(), sizes)}), "resize");
  });
}

}  // namespace
}  // namespace sanderling::test
