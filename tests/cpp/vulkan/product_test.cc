// product.comp, product_half.comp, sum_parts.comp and depthwise.comp.
#include <limits>

#include "backends/vulkan/kernels/product.h"
#include "gpu.h"
#include "ops/attention.h"
#include "ops/conv.h"
#include "ops/indexing.h"
#include "ops/matmul.h"

namespace sanderling::test {
namespace {

using Function = ops::Unary::Function;

double sum_tolerance(std::int64_t depth) { return 2e-7 * static_cast<double>(depth + 16); }

Value* random_weights(ShaderCase& c, const Shape& shape) {
  if (c.chance(0.7F))
    return c.builder().constant(c.tensor(c.pick({DType::kFloat32, DType::kFloat16}), shape));
  return c.builder().constant(c.tensor(DType::kInt8, shape),
                              Encoding::quantized(DType::kInt8, 0.007F, 3).quantization);
}

/// Each different epilogue is compiled anew, so there are only three.
template <typename Product>
Value* add_product(ShaderCase& c, Product op, std::vector<Value*> operands) {
  const Shape shape = to_shape(c.add(op, operands)->shape());
  const std::int64_t form = c.pick({0, 0, 1, 2});
  operands.resize(3);
  if (form == 0) return c.add(op, operands);
  operands[2] = c.chance() ? c.floats({shape.back()})
                           : c.builder().constant(c.tensor(DType::kFloat32, {shape.back()}));
  op.epilogue = {{ops::Unary{Function::kClamp, -0.5F, 6}}};
  for (int addend = 3; form == 2 && addend < 6; ++addend) {
    operands.push_back(c.floats(shape));
    op.epilogue.insert(op.epilogue.end(),
                       {{ops::AddOperand{addend}}, {ops::Unary{Function::kHardSwish}}});
  }
  return c.add(op, operands);
}

Value* add_conv(ShaderCase& c, const Shape& input, std::int64_t channels, std::int64_t groups,
                const ops::Window& window) {
  const ops::WeightAxes axes = c.pick({ops::kOhwi, ops::kOihw, ops::kIhwo});
  Shape weights(4);
  weights[axes.output] = channels;
  weights[axes.height] = window.axes[0].size;
  weights[axes.width] = window.axes[1].size;
  weights[axes.input] = input[3] / groups;
  return add_product(c, ops::Conv{window, axes, groups},
                     {c.floats(input), random_weights(c, weights)});
}

Shape image(ShaderCase& c, std::int64_t channels) {
  return {c.between(1, 2), c.between(9, 12), c.between(9, 20), channels};
}

TEST(Shaders, Convolution) {
  for_each_case(16, [](ShaderCase& c) {
    const std::int64_t groups = c.pick({1, 1, 2, 3});
    const std::int64_t inputs = c.pick({2, 3, 4, 8, 17, 20});
    const ops::Window window = c.window(c.between(1, 4), c.between(1, 5));
    c.expect_shader(
        add_conv(c, image(c, groups * inputs), groups * c.awkward_size(70), groups, window),
        "conv_f32", sum_tolerance(20 * inputs));
  });
}

TEST(Shaders, PointwiseConvolution) {
  for_each_case(8, [](ShaderCase& c) {
    const std::int64_t groups = c.pick({1, 2});
    const Shape input = {c.between(1, 2), c.between(1, 9), c.between(1, 17),
                         groups * (1 + c.awkward_size(70))};
    c.expect_shader(add_conv(c, input, groups * c.awkward_size(70), groups, {}), "conv_f32",
                    sum_tolerance(70));
  });
}

TEST(Shaders, Depthwise) {
  for_each_case(24, [](ShaderCase& c) {
    const std::int64_t groups = 1 + c.awkward_size(33);
    const ops::Window window = c.window(c.between(1, 5), c.between(1, 5));
    c.expect_shader(add_conv(c, image(c, groups), groups * c.pick({1, 1, 2, 3}), groups, window),
                    "depthwise_f32", sum_tolerance(25));
  });
}

Value* add_gemm(ShaderCase& c, const Shape& input, std::int64_t columns) {
  const bool transposes = c.chance();
  const Shape weights = transposes ? Shape{columns, input.back()} : Shape{input.back(), columns};
  return add_product(c, ops::MatMul{transposes}, {c.floats(input), random_weights(c, weights)});
}

TEST(Shaders, ProductWithWeights) {
  for_each_case(16, [](ShaderCase& c) {
    const Shape input = {c.between(1, 2), c.pick({1, 1, 2, 5, 33, 130}), c.awkward_size(300)};
    c.expect_shader(add_gemm(c, input, c.awkward_size(270)), "gemm_f32", sum_tolerance(300));
  });
}

TEST(Shaders, ProductsThatAreVeryDeepOrWideOrEmpty) {
  for (const Shape& sizes : {Shape{1, 70'001, 3}, {130, 8192, 5}, {257, 9, 515}, {3, 0, 5}}) {
    ShaderCase c(0);
    c.expect_shader(add_gemm(c, {sizes[0], sizes[1]}, sizes[2]), "gemm_f32", 3e-4);
  }
}

TEST(Shaders, ProductOfTwoInputs) {
  for_each_case(10, [](ShaderCase& c) {
    const bool transposes = c.chance();
    const std::int64_t depth = c.awkward_size(300);
    const std::int64_t columns = c.awkward_size(70);
    Value* a = c.floats({c.pick({1, 2}), c.pick({1, 3}), c.awkward_size(70), depth});
    Value* b =
        c.floats({c.pick({1, 3}), transposes ? columns : depth, transposes ? depth : columns});
    c.expect_shader(add_product(c, ops::MatMul{transposes}, {a, b}), "matmul_f32",
                    sum_tolerance(depth));
  });
}

TEST(Shaders, ProductsInFloat16) {
  if (!shared_gpu()->device()->adapter().has_float16) GTEST_SKIP() << "the device has no float16";
  // Each of 100 products, within 1, errs by up to 2^-10, and as much again as they are summed.
  constexpr double kTolerance = 0.02;
  for_each_case(4, [](ShaderCase& c) {
    c.expect_shader(add_gemm(c, {c.awkward_size(70), c.awkward_size(100)}, c.awkward_size(70)),
                    "gemm_f16", kTolerance, {.allows_float16 = true});
  });
  for_each_case(4, [](ShaderCase& c) {
    c.expect_shader(add_conv(c, image(c, c.pick({3, 8})), c.awkward_size(70), 1, c.window(3, 3)),
                    "conv_f16", kTolerance, {.allows_float16 = true});
  });
}

TEST(Shaders, WeightsBeyondFloat16StayInFloat32) {
  ShaderCase c(0);
  Value* weights = c.builder().constant(make_tensor(std::vector{1e5F, 1.0F}, {2, 1}));
  c.expect_shader(c.add(ops::MatMul{}, {c.floats({70, 2}), weights}), "gemm_f32", 1e-6,
                  {.allows_float16 = true});
}

TEST(Shaders, Attention) {
  for_each_case(8, [](ShaderCase& c) {
    const std::int64_t queries = c.awkward_size(40);
    const std::int64_t keys = c.awkward_size(300);
    const std::int64_t size = c.awkward_size(33);
    const Permutation order = c.chance() ? Permutation{0, 2, 1, 3} : Permutation{0, 1, 2, 3};
    const Permutation key_order = c.chance() ? order : Permutation{0, 1, 3, 2};
    std::vector operands = {c.floats(ops::permute(Shape{2, 3, queries, size}, order)),
                            c.floats(ops::permute(Shape{2, c.pick({1, 3}), keys, size}, key_order)),
                            c.floats(ops::permute(Shape{2, 3, keys, c.awkward_size(33)}, order))};
    if (c.chance()) operands.push_back(c.floats({2, 1, c.pick<std::int64_t>({1, queries}), keys}));
    c.expect_shader(c.add(ops::Attention{0.4F, {order, key_order, order}, order}, operands),
                    "attention_f32", 1e-5);
  });
}

TEST(Shaders, AttentionWithAllMaskedOut) {
  constexpr float kOut = -std::numeric_limits<float>::infinity();
  constexpr float kLeast = std::numeric_limits<float>::lowest();
  const Permutation order = {0, 1};
  for (const bool zeroes_nan : {false, true}) {
    ShaderCase c(0);
    const Tensor mask = make_tensor(std::vector{kOut, kOut, 0.0F, kOut, kLeast, kLeast}, {3, 2});
    c.expect_shader(
        c.add(ops::Attention{1, {order, order, order}, order, zeroes_nan},
              {c.floats({3, 4}), c.floats({2, 4}), c.floats({2, 5}), c.input({}, mask)}),
        "attention_f32", 1e-6);
  }
}

TEST(Shaders, AttentionTakesAFewQueriesAtATimeIfItsScoresAreTooLarge) {
  ShaderCase c(0);
  const Permutation order = {0, 1, 2};
  c.builder().output(
      c.add(ops::Attention{1, {order, order, order}, order},
            {c.floats({2, 50, 4}), c.floats({2, 60, 4}), c.floats({2, 60, 4}), c.floats({50, 1})}));
  const auto gpu =
      open_gpu([](vulkan::Api&, vulkan::Limits& limits) { limits.most_tensor_bytes = 8192; });
  const Program program = lower_for_gpu(c.builder().graph(), gpu);
  ASSERT_TRUE(program.instructions[0].placement.runs_on_device());
  EXPECT_TRUE(close(run_program(program, c.inputs())[0],
                    run_reference(c.builder().graph(), c.inputs())[0], 1e-5));
}

TEST(Shaders, TilesFitTheDevicesSharedMemory) {
  for (const std::int64_t shared_bytes : {4096, 16384, 49152}) {
    vulkan::Limits limits = shared_gpu()->device()->limits();
    limits.shared_bytes = shared_bytes;
    limits.subgroup_size = 128;
    for (const std::int64_t rows : {1, 3, 9, 70, 5000}) {
      for (const std::int64_t columns : {1, 20, 900}) {
        const vulkan::Product product = {{.rows = rows, .columns = columns, .depth = 64}, {{}}};
        const auto constants =
            schedule_product(limits, product).dispatches[0].specialization.constants;
        // The sizes of a_tile and b_tile in product.glsl, in quads.
        EXPECT_LE((constants[3] * constants[4] * 4 + 16 * constants[2]) * 16, shared_bytes);
        EXPECT_EQ(constants[0], constants[2] * constants[3]);
        EXPECT_EQ(constants[0] % 4, 0);
      }
    }
  }
}

}  // namespace
}  // namespace sanderling::test
