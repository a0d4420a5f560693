// pool.comp, reduce.comp, softmax.comp and norm.comp.
#include <limits>

#include "gpu.h"
#include "ops/norm.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/softmax.h"

namespace sanderling::test {
namespace {

using Reduction = ops::Reduce::Function;

TEST(Shaders, Pool) {
  using enum ops::Pool::Function;
  for_each_case(60, [](ShaderCase& c) {
    ops::Pool pool = {c.pick({kMaximum, kAverage}), c.window(c.between(1, 5), c.between(1, 5)),
                      c.chance()};
    pool.window.ceil_mode = c.chance();
    Value* x = c.floats({c.between(1, 2), c.between(9, 12), c.between(9, 20), c.awkward_size(20)});
    c.expect_shader(c.add(pool, {x}), pool.function == kAverage ? "average_pool" : "max_pool",
                    1e-6);
  });
}

TEST(Shaders, AverageOfAWholeImage) {
  for_each_case(2, [](ShaderCase& c) {
    const ops::Pool pool = {ops::Pool::Function::kAverage, {{{{97}, {101}}}}};
    c.expect_shader(c.add(pool, {c.floats({2, 97, 101, 3})}), "average_pool", 1e-6);
  });
}

TEST(Shaders, Reduce) {
  using enum Reduction;
  for_each_case(30, [](ShaderCase& c) {
    const Shape shape = c.shape();
    Integers axes;
    for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
      if (c.chance(0.6F)) axes.push_back(axis);
    }
    const ops::Reduce reduce = {c.pick({kSum, kMean, kProduct, kMaximum, kMinimum, kLogSumExp}),
                                c.chance()};
    c.expect_shader(c.add(reduce, {c.floats(shape), c.list(axes)}), "reduce", 2e-5);
  });
}

TEST(Shaders, ReduceOfManyElementsOrNone) {
  for (const Shape& shape : {Shape{1, 300'001, 1}, {2, 4099, 3}, {3, 0, 2}}) {
    for (const Reduction function : {Reduction::kMean, Reduction::kMaximum}) {
      ShaderCase c(0);
      const Tensor x = c.tensor(DType::kFloat32, shape);
      Value* operand = c.builder().input({}, shape);
      c.builder().output(c.add(ops::Reduce{function}, {operand, c.list({1})}));
      const Program program = lower_for_gpu(c.builder().graph(), shared_gpu());
      ASSERT_TRUE(program.instructions[0].placement.runs_on_device());
      EXPECT_TRUE(
          close(run_program(program, {x})[0], run_reference(c.builder().graph(), {x})[0], 1e-6));
    }
  }
}

TEST(Shaders, Softmax) {
  for_each_case(20, [](ShaderCase& c) {
    const Shape shape = c.shape();
    const ops::Softmax softmax = {static_cast<int>(c.between(0, std::ssize(shape) - 1)),
                                  c.pick({1.0F, 40.0F})};
    c.expect_shader(c.add(softmax, {c.floats(shape)}), "softmax", 2e-6);
  });
}

TEST(Shaders, SoftmaxOfLongRows) {
  for (const Shape& shape : {Shape{1, 250'003, 1}, {1, 20'001, 9}}) {
    ShaderCase c(1);
    c.expect_shader(c.add(ops::Softmax{1, 30}, {c.floats(shape)}), "softmax", 1e-7);
  }
}

TEST(Shaders, SoftmaxOfExtremes) {
  constexpr float kHuge = std::numeric_limits<float>::infinity();
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  ShaderCase c(0);
  const std::vector<float> rows = {1e30F, 1e30F, -kHuge, 3, -kHuge, -kHuge, kHuge, 0, kNan, 1};
  c.expect_shader(c.add(ops::Softmax{1}, {c.input({}, make_tensor(rows, {5, 2}))}), "softmax",
                  1e-6);
}

TEST(Shaders, Norm) {
  for_each_case(16, [](ShaderCase& c) {
    const std::int64_t length = c.pick({1, 7, 129, 385, 5000});
    Value* x = c.floats({c.awkward_size(20), length});
    const auto list = [&] { return c.chance() ? c.floats({length}) : nullptr; };
    c.expect_shader(c.add(ops::Norm{c.chance(), 1e-5F}, {x, list(), list()}), "norm", 4e-6);
  });
}

TEST(Shaders, NormOfARowFarFromZero) {
  ShaderCase c(0);
  std::vector<float> row(384);
  for (float& value : row) value = 1000 + c.real(-1, 1);
  c.expect_shader(c.add(ops::Norm{true, 1e-12F}, {c.input({}, floats(row))}), "norm", 2e-4);
}

}  // namespace
}  // namespace sanderling::test
