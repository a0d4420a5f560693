// Norms, attention, resizing, mirrored padding, and the plain loops.
#include <limits>

#include "ops/attention.h"
#include "ops/build.h"
#include "ops/logic.h"
#include "ops/movement.h"
#include "ops/norm.h"
#include "ops/resize.h"
#include "support/kernel_case.h"

namespace sanderling::test {
namespace {

TEST(Kernels, Norm) {
  for_each_seed(60, [](KernelCase& c) {
    const std::int64_t length = c.awkward_size(200);
    Tensor x = c.tensor(DType::kFloat32, {c.between(1, 3), c.between(1, 9), length});
    const float mean = c.pick({0.0F, 30.0F});
    for (float& element : x.mutable_values<float>()) element += mean;
    const auto list = [&] { return c.chance() ? c.input({}, {length}) : nullptr; };
    c.expect_agreement(
        c.builder().add(ops::Norm{c.chance(), 1e-2F}, {c.input({}, x), list(), list()}), "norm",
        2e-5);
  });
}

TEST(Kernels, Attention) {
  for_each_seed(80, [](KernelCase& c) {
    const Shape batch = {c.between(1, 2), c.between(1, 3)};
    const std::int64_t queries = c.awkward_size(40);
    const std::int64_t keys = c.awkward_size(70);
    const std::int64_t size = c.awkward_size(20);
    const auto order = [&] {
      return c.pick<Permutation>({{0, 1, 2, 3}, {0, 2, 1, 3}, {1, 2, 0, 3}});
    };
    const ops::Attention op = {c.pick({0.3F, -0.3F}),
                               {order(), c.chance() ? order() : Permutation{0, 1, 3, 2}, order()},
                               order(),
                               c.chance()};
    const auto operand = [&](int role, std::int64_t rows, std::int64_t columns) {
      const Shape shape = {batch[0], c.chance(0.2F) ? 1 : batch[1], rows, columns};
      return c.input({}, ops::permute(shape, ops::inverse(op.orders[role])));
    };
    std::vector inputs = {operand(0, queries, size), operand(1, keys, size),
                          operand(2, keys, c.awkward_size(40))};
    if (c.chance(0.7F)) {
      Tensor mask = c.tensor(DType::kFloat32, {batch[0], 1, c.chance() ? 1 : queries, keys});
      const float hidden = c.pick({0.3F, 0.99F});
      for (float& element : mask.mutable_values<float>()) {
        if (c.chance(hidden)) element = -std::numeric_limits<float>::infinity();
      }
      inputs.push_back(c.input({}, mask));
    }
    c.expect_agreement(c.builder().add(op, inputs), "attention", 2e-6);
  });
}

TEST(Kernels, ResizeByAnyFactor) {
  using enum ops::Resize::Coordinates;
  using enum ops::Resize::Mode;
  for_each_seed(120, [](KernelCase& c) {
    const bool has_bytes = c.chance(0.4F);
    const auto encoding = [&] {
      return has_bytes ? c.bytes(c.pick({DType::kInt8, DType::kUInt8})) : Encoding();
    };
    const Shape input = {c.between(1, 2), c.between(1, 9), c.between(1, 9), c.awkward_size(20)};
    Shape output = input;
    const std::int64_t axis = c.between(1, 2);
    output[axis] = c.between(1, 30);
    output[axis + 1] += c.between(1, 20);
    const ops::Resize op = {has_bytes || c.chance(0.7F) ? kLinear : kNearest,
                            c.pick({kAsymmetric, kHalfPixel, kAlignCorners})};
    c.expect_agreement(
        c.builder().add(op, {c.input(encoding(), input), ops::integers(c.builder(), output)},
                        encoding()),
        "resize", has_bytes ? 0 : 5e-7);
  });
}

TEST(Kernels, MirroredPadding) {
  using enum ops::Pad::Mode;
  for_each_seed(80, [](KernelCase& c) {
    const Shape shape = {c.between(1, 4), c.between(1, 9), c.awkward_size(40)};
    const ops::Pad op = {c.pick({kEdge, kReflect, kSymmetric})};
    Integers pads;
    for (int i = 0; i < 6; ++i)
      pads.push_back(c.between(0, shape[i % 3] - (op.mode == kReflect ? 1 : 0)));
    Value* x = c.input(c.chance() ? c.bytes() : Encoding(), shape);
    c.expect_agreement(c.builder().add(op, {x, ops::integers(c.builder(), pads)}), "pad");
  });
}

TEST(Kernels, PlainLoops) {
  using enum ops::Binary::Function;
  using enum DType;
  for_each_seed(200, [](KernelCase& c) {
    const Shape full = {c.between(1, 3), c.between(1, 5), c.pick({1, 7, 256, 700})};
    const auto operand = [&](DType dtype) {
      Shape shape = full;
      for (std::int64_t& size : shape) size = c.chance(0.3F) ? 1 : size;
      return c.input({dtype}, shape);
    };
    const auto add = [&](Op op, const std::vector<Value*>& inputs) {
      return c.builder().add(std::move(op), inputs);
    };
    const DType common = c.pick({kFloat32, kInt32, kInt64});
    const DType whole = c.pick({kInt32, kInt64});
    const auto condition = [&] {
      return add(ops::Compare{static_cast<ops::Compare::Relation>(c.between(0, 5))},
                 {operand(common), operand(common)});
    };
    switch (c.between(0, 7)) {
      case 0:
        return c.expect_agreement(
            add(ops::Select{}, {condition(), operand(common), operand(common)}), "select_loop");
      case 1:
        return c.expect_agreement(add(ops::Binary{c.pick({kAdd, kSubtract, kMultiply})},
                                      {operand(whole), operand(whole)}),
                                  "");
      case 2:
        return c.expect_agreement(
            add(ops::Binary{c.pick({kBitwiseAnd, kBitwiseOr})}, {condition(), condition()}), "");
      case 3:
        return c.expect_agreement(add(ops::Cast{kBool}, {add(ops::Cast{common}, {condition()})}),
                                  "cast_loop");
      case 4:
        return c.expect_agreement(
            add(ops::Cast{kFloat32},
                {add(ops::Cast{c.pick({kFloat16, kBFloat16})}, {operand(kFloat32)})}),
            "cast_loop");
      case 5:
        return c.expect_agreement(
            add(ops::Cast{kFloat32}, {add(ops::Cast{kInt32}, {operand(kInt64)})}), "cast_loop");
      case 6:
        return c.expect_agreement(
            add(ops::Binary{kPower},
                {operand(kFloat32), ops::scalar(c.builder(), c.pick({4.0, 0.7}), {})}),
            "power_loop", 2e-7);
      default:
        return c.expect_agreement(
            add(ops::Unary{c.pick({ops::Unary::Function::kSin, ops::Unary::Function::kCos})},
                {operand(kFloat32)}),
            "", 2e-7);
    }
  });
}

}  // namespace
}  // namespace sanderling::test
