#include <cmath>
#include <limits>

#include "base/half.h"
#include "graph/elements.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "support/kernel_case.h"
#include "support/run_graph.h"

namespace sanderling::test {
namespace {

/// Operands lie within 1, so a float sum of `depth` products errs by about this.
double product_tolerance(const Encoding& input, std::int64_t depth) {
  return input.quantization ? 0 : 4e-7 * static_cast<double>(depth + 8);
}

/// Weights whose sums with inputs within 2 mostly stay within 2.
Value* quantized_weights(KernelCase& c, const Shape& shape, int channel_axis) {
  const std::int64_t channels = shape[channel_axis];
  const std::int64_t depth = element_count(shape) / channels;
  const float scale = 0.01F / std::sqrt(static_cast<float>(depth));
  const DType dtype = c.pick({DType::kInt8, DType::kInt8, DType::kUInt8});
  const bool is_symmetric = c.chance(0.7F);
  Quantization quantization = {.axis = channel_axis};
  for (std::int64_t count = c.chance() ? channels : 1; count > 0; --count) {
    quantization.scales.push_back(scale * c.real(0.5F, 2));
    const auto offset = static_cast<std::int32_t>(is_symmetric ? 0 : c.between(-30, 30));
    quantization.zero_points.push_back(offset + (dtype == DType::kUInt8 ? 128 : 0));
  }
  return c.builder().constant(c.tensor(dtype, shape), std::make_shared<Quantization>(quantization));
}

/// The input, the weights and perhaps a bias.
std::vector<Value*> operands(KernelCase& c, const Encoding& encoding, const Shape& input,
                             const Shape& weights, int channel_axis) {
  const bool is_quantized = encoding.quantization != nullptr;
  std::vector<Value*> inputs = {c.input(encoding, input), nullptr, nullptr};
  inputs[1] =
      is_quantized || c.chance(0.2F)
          ? quantized_weights(c, weights, channel_axis)
          : c.builder().constant(c.tensor(c.pick({DType::kFloat32, DType::kFloat16}), weights));
  if (c.chance(0.8F)) {
    const DType dtype = is_quantized ? DType::kInt32 : DType::kFloat32;
    inputs[2] = c.builder().constant(c.tensor(dtype, {weights[channel_axis]}));
  }
  return inputs;
}

/// Adds the product once to learn its shape, and again with an epilogue.
template <typename Product>
void check_product(KernelCase& c, Product op, std::vector<Value*> inputs, std::int64_t depth,
                   std::string_view kernel) {
  const Encoding input = inputs[0]->encoding();
  const Encoding result = input.quantization ? c.bytes() : input;
  const Shape shape = to_shape(c.builder().add(op, inputs, result)->shape());
  op.epilogue = c.epilogue(result, shape, inputs);
  c.expect_agreement(c.builder().add(op, inputs, result), kernel, product_tolerance(input, depth));
}

struct ConvSizes {
  Shape input;
  std::int64_t channels;
  std::int64_t groups;
  ops::Window window;
};

void check_conv(KernelCase& c, const ConvSizes& sizes, std::string_view kernel) {
  const ops::WeightAxes axes = c.pick({ops::kOhwi, ops::kOihw, ops::kIhwo});
  Shape weights(4);
  weights[axes.output] = sizes.channels;
  weights[axes.height] = sizes.window.axes[0].size;
  weights[axes.width] = sizes.window.axes[1].size;
  weights[axes.input] = sizes.input[3] / sizes.groups;
  const Encoding encoding = c.chance() ? c.bytes() : Encoding();
  check_product(c, ops::Conv{sizes.window, axes, sizes.groups},
                operands(c, encoding, sizes.input, weights, axes.output),
                element_count(weights) / sizes.channels, kernel);
}

Shape image(KernelCase& c, std::int64_t channels) {
  return {c.between(1, 2), c.between(9, 12), c.between(9, 20), channels};
}

TEST(Kernels, Pointwise) {
  for_each_seed(120, [](KernelCase& c) {
    const Shape input = {c.between(1, 2), c.between(1, 3), c.between(1, 17), c.awkward_size(70)};
    check_conv(c, {input, c.awkward_size(140), 1, {}}, "pointwise");
  });
}

TEST(Kernels, Convolution) {
  for_each_seed(150, [](KernelCase& c) {
    const ops::Window window = c.window(c.between(1, 5), c.between(1, 5));
    check_conv(c, {image(c, c.awkward_size(9)), c.awkward_size(40), 1, window}, "");
  });
}

TEST(Kernels, FewOutputChannels) {
  for_each_seed(40, [](KernelCase& c) {
    const ops::Window window = c.window(c.between(1, 3), c.between(2, 5));
    check_conv(c, {image(c, c.between(5, 35)), c.between(1, 4), 1, window}, "conv");
  });
}

TEST(Kernels, WidthsThatPairsFill) {
  for_each_seed(40, [](KernelCase& c) {
    const ops::Window window = c.window(c.between(1, 3), c.between(1, 3));
    check_conv(c, {image(c, 2 * c.between(6, 20)), c.pick({4, 7, 8, 12, 21, 24, 40}), 1, window},
               "");
  });
}

TEST(Kernels, WideDepthwise) {
  for_each_seed(12, [](KernelCase& c) {
    const std::int64_t channels = c.between(16, 40);
    check_conv(
        c,
        {image(c, channels), channels, channels, {{{{7}, {7}}}, ops::Window::Padding::kSameUpper}},
        "depthwise");
  });
}

TEST(Kernels, DilatedDepthwise) {
  for_each_seed(40, [](KernelCase& c) {
    ops::Window window = {{{{3}, {3}}}, ops::Window::Padding::kSameUpper};
    for (ops::WindowAxis& axis : window.axes) axis.dilation = c.between(2, 9);
    const std::int64_t channels = c.between(16, 40);
    check_conv(
        c, {{1, c.between(1, 6), c.pick({9, 33, 41, 1100}), channels}, channels, channels, window},
        "depthwise");
  });
}

/// Operands that bfloat16 holds exactly leave only the rounding of the sums.
TEST(Kernels, BFloat16) {
  if (kernels::available_instruction_sets().back() != kernels::InstructionSet::kAvx512Bf16)
    GTEST_SKIP() << "the processor has no bfloat16";
  for_each_seed(60, [](KernelCase& c) {
    const auto coarse = [&](const Shape& shape) {
      Tensor tensor = c.tensor(DType::kFloat32, shape);
      for (float& x : tensor.mutable_values<float>()) x = from_bfloat16(to_bfloat16(x));
      return tensor;
    };
    const std::int64_t width = c.pick({1, 2, 3});
    const Shape weights = {c.pick({16, 17, 70, 300}), c.pick({1, 2}), width,
                           width == 1 ? c.pick({16, 130}) : c.pick({16, 17, 33, 130})};
    const ops::Conv conv = {c.window(weights[1], weights[2])};
    Value* x = c.input({}, coarse(image(c, weights[3])));
    Value* y =
        c.builder().add(conv, {x, c.builder().constant(coarse(weights)),
                               c.builder().constant(c.tensor(DType::kFloat32, {weights[0]}))});
    c.expect_bfloat16_agreement(y, product_tolerance({}, element_count(weights) / weights[0]));
  });
}

TEST(Kernels, GroupedConvolution) {
  for_each_seed(60, [](KernelCase& c) {
    const std::int64_t groups = c.between(2, 5);
    const ops::Window window = c.window(c.between(1, 3), c.between(1, 3));
    check_conv(c, {image(c, groups * c.between(1, 5)), groups * c.awkward_size(18), groups, window},
               "");
  });
}

TEST(Kernels, ConvolutionCutAlongEveryAxis) {
  for_each_seed(
      4, [](KernelCase& c) { check_conv(c, {{1, 9, 9, 130}, 150, 1, c.window(3, 3)}, "conv"); });
  for_each_seed(
      6, [](KernelCase& c) { check_conv(c, {{1, 9, 2500, 3}, 9, 1, c.window(2, 3)}, "conv"); });
}

TEST(Kernels, Depthwise) {
  for_each_seed(200, [](KernelCase& c) {
    const std::int64_t channels = 7 + c.awkward_size(40);
    const ops::Window window = c.window(c.between(1, 5), c.pick({1, 2, 3, 3, 3, 5, 5}));
    check_conv(c, {image(c, channels), channels, channels, window}, "depthwise");
  });
}

TEST(Kernels, DepthwiseOnLongLinesAndFewChannels) {
  for_each_seed(16, [](KernelCase& c) {
    const std::int64_t channels = c.between(1, 9);
    check_conv(c, {{1, 9, 1300, channels}, channels, channels, c.window(2, 3)}, "");
  });
}

TEST(Kernels, MatMulByConstant) {
  for_each_seed(80, [](KernelCase& c) {
    const ops::MatMul op = {c.chance()};
    const std::int64_t depth = c.awkward_size(400);
    const std::int64_t columns = c.awkward_size(400);
    const Encoding encoding = c.chance() ? c.bytes() : Encoding();
    const Shape weights = op.transpose_b ? Shape{columns, depth} : Shape{depth, columns};
    const Shape input = {c.between(1, 2), c.between(1, 7), depth};
    check_product(c, op, operands(c, encoding, input, weights, op.transpose_b ? 0 : 1), depth,
                  "gemm");
  });
}

TEST(Kernels, MatMulOfTwoInputs) {
  for_each_seed(80, [](KernelCase& c) {
    const ops::MatMul op = {c.chance()};
    const std::int64_t depth = c.awkward_size(50);
    const std::int64_t columns = c.awkward_size(100);
    Shape b = op.transpose_b ? Shape{columns, depth} : Shape{depth, columns};
    if (c.chance()) b.insert(b.begin(), c.pick({1, 3}));
    const Shape a = {c.between(1, 2), c.pick({1, 3}), c.awkward_size(30), depth};
    Value* bias = c.chance() ? c.input({}, Shape{columns}) : nullptr;
    check_product(c, op, {c.input({}, a), c.input({}, b), bias}, depth, "matmul");
  });
}

Tensor filled(DType dtype, const Shape& shape, std::int64_t value) {
  Tensor tensor(dtype, shape);
  Writer writer(tensor);
  for (std::int64_t i = 0; i < writer.size(); ++i) writer.set_integer(i, value);
  return tensor;
}

// Pairs of these products overflow 16 bits, where vpmaddubsw would saturate.
TEST(Kernels, ExtremeBytesSumExactly) {
  constexpr std::int64_t kDepth = 1024;
  for (const int weight : {-128, 127}) {
    const auto graph = new_graph();
    Builder builder(*graph);
    const Encoding weights = Encoding::quantized(DType::kInt8, 1, 0);
    builder.output(builder.add(
        ops::MatMul{},
        {builder.input(Encoding::quantized(DType::kUInt8, 1, 0), {1, kDepth}),
         builder.constant(filled(DType::kInt8, {kDepth, 1}, weight), weights.quantization),
         builder.constant(filled(DType::kInt32, {1}, 7 - kDepth * 255 * weight))},
        Encoding::quantized(DType::kUInt8, 1, 100)));
    for (const kernels::InstructionSet set : kernels::available_instruction_sets()) {
      const auto outputs =
          run_program(lower_graph(*graph, set), {filled(DType::kUInt8, {1, kDepth}, 255)});
      EXPECT_EQ(numbers(outputs[0])[0], 107) << to_string(set);
    }
  }
}

TEST(Kernels, BiasAtTheLimitOfInt32DoesNotWrap) {
  for_each_seed(8, [](KernelCase& c) {
    const std::int64_t bias = std::numeric_limits<std::int32_t>::max() * c.pick({-1, 1});
    const Encoding weights = Encoding::quantized(DType::kInt8, 1e-9F, 0);
    const std::vector<Value*> inputs = {
        c.input(c.bytes(), {5, 40}),
        c.builder().constant(c.tensor(DType::kInt8, {40, 3}), weights.quantization),
        c.builder().constant(filled(DType::kInt32, {3}, bias))};
    c.expect_agreement(c.builder().add(ops::MatMul{}, inputs, c.bytes()), "gemm");
  });
}

TEST(Kernels, FusedClampLetsNanThrough) {
  for_each_seed(1, [](KernelCase& c) {
    const Tensor x = make_tensor<float>({std::nanf(""), 1, -2, 3}, {2, 2});
    const ops::MatMul op = {false, {{ops::Unary{ops::Unary::Function::kClamp, 0, 6}, {}}}};
    Value* weights = c.builder().constant(c.tensor(DType::kFloat32, {2, 20}));
    c.expect_agreement(c.builder().add(op, {c.input({}, x), weights}), "gemm", 1e-6);
  });
}

}  // namespace
}  // namespace sanderling::test
