#include <cmath>

#include "ops/build.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/softmax.h"
#include "support/kernel_case.h"

namespace sanderling::test {
namespace {

using ops::Pool;
using ops::Reduce;

void check_pool(KernelCase& c, const Pool& op, const Shape& shape) {
  const bool is_quantized = c.chance();
  Value* x = c.input(is_quantized ? c.bytes() : Encoding(), shape);
  c.expect_agreement(c.builder().add(op, {x}, is_quantized ? c.bytes() : Encoding()), "",
                     is_quantized ? 0 : 1e-6);
}

TEST(Kernels, Pool) {
  for_each_seed(200, [](KernelCase& c) {
    Pool op = {c.pick({Pool::Function::kMaximum, Pool::Function::kAverage}),
               c.window(c.between(1, 4), c.between(1, 5)), c.chance()};
    op.window.ceil_mode = c.chance(0.3F);
    check_pool(c, op, {c.between(1, 2), c.between(9, 12), c.between(9, 30), c.awkward_size(70)});
  });
}

TEST(Kernels, GlobalPool) {
  for_each_seed(30, [](KernelCase& c) {
    const Shape shape = {c.between(1, 2), c.between(1, 30), c.between(1, 30), c.awkward_size(70)};
    check_pool(c,
               {c.pick({Pool::Function::kMaximum, Pool::Function::kAverage}),
                {{{{shape[1]}, {shape[2]}}}}},
               shape);
  });
}

TEST(Kernels, NanIsSkippedByMaxPoolAndKeptByReductions) {
  for_each_seed(24, [](KernelCase& c) {
    Tensor data = c.tensor(DType::kFloat32, {1, 6, 6, 19});
    for (float& x : data.mutable_values<float>()) x = c.chance(0.05F) ? std::nanf("") : x;
    Value* x = c.input({}, data);
    if (c.chance(0.3F)) {
      return c.expect_agreement(
          c.builder().add(Pool{Pool::Function::kMaximum, {{{{2}, {2}}}}}, {x}), "max_pool");
    }
    const Reduce op = {c.pick({Reduce::Function::kMaximum, Reduce::Function::kMinimum})};
    c.expect_agreement(c.builder().add(op, {x, ops::integers(c.builder(), {c.pick({1, 3})})}),
                       "reduce");
  });
}

TEST(Kernels, Reduce) {
  for_each_seed(120, [](KernelCase& c) {
    using enum Reduce::Function;
    Shape shape = {c.between(1, 3), c.between(1, 4), c.between(1, 5), c.awkward_size(40)};
    if (c.chance(0.15F)) shape[c.between(1, 3)] = c.between(1000, 5000);
    const bool is_quantized = c.chance(0.3F);
    const Reduce op = {is_quantized ? kMean : c.pick({kSum, kMean, kMaximum, kMinimum}),
                       c.chance()};
    Integers axes = {c.between(0, 3)};
    while (axes.back() < 3 && c.chance()) axes.push_back(axes.back() + 1);
    double length = 1;
    for (const std::int64_t axis : axes) length *= static_cast<double>(shape[axis]);
    Value* x = c.input(is_quantized ? c.bytes() : Encoding(), shape);
    Value* result = c.builder().add(op, {x, ops::integers(c.builder(), axes)},
                                    is_quantized ? c.bytes() : Encoding());
    c.expect_agreement(result, "reduce",
                       is_quantized ? 0 : 1e-6 * (op.function == kSum ? std::sqrt(length) : 1));
  });
}

TEST(Kernels, Softmax) {
  for_each_seed(100, [](KernelCase& c) {
    const Shape shape = {c.between(1, 3), c.awkward_size(40), c.awkward_size(300)};
    if (c.chance(0.3F)) {
      const DType dtype = c.pick({DType::kInt8, DType::kUInt8});
      const Encoding result =
          Encoding::quantized(dtype, 1.0F / 256, dtype == DType::kInt8 ? -128 : 0);
      Value* x = c.input(c.bytes(dtype), shape);
      return c.expect_agreement(c.builder().add(ops::Softmax{2, 3}, {x}, result), "softmax");
    }
    const ops::Softmax op = {static_cast<int>(c.between(0, 2)), c.pick({1.0F, 200.0F})};
    c.expect_agreement(c.builder().add(op, {c.input({}, shape)}), "softmax", 1e-6);
  });
}

}  // namespace
}  // namespace sanderling::test
