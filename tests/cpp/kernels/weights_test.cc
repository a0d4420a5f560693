// Products whose weights are transformed, stay narrow, or meet a single row.
#include <cmath>

#include "graph/elements.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "support/kernel_case.h"

namespace sanderling::test {
namespace {

template <typename Product>
void expect_float_product(KernelCase& c, Product op, std::vector<Value*> inputs,
                          std::int64_t channels, std::string_view kernel, double tolerance) {
  inputs.push_back(c.chance(0.8F) ? c.builder().constant(c.tensor(DType::kFloat32, {channels}))
                                  : nullptr);
  op.epilogue = c.epilogue({}, to_shape(c.builder().add(op, inputs)->shape()), inputs);
  c.expect_agreement(c.builder().add(op, inputs), kernel, tolerance);
}

void check_winograd(KernelCase& c, const Shape& input, std::int64_t channels) {
  ops::Conv conv = {.weight_axes = c.pick({ops::kOhwi, ops::kOihw, ops::kIhwo})};
  for (ops::WindowAxis& axis : conv.window.axes) axis = {3, 1, 1, c.between(0, 2), c.between(0, 2)};
  Shape weights = {3, 3, 3, 3};
  weights[conv.weight_axes.output] = channels;
  weights[conv.weight_axes.input] = input[3];
  const DType dtype = c.pick({DType::kFloat32, DType::kFloat32, DType::kFloat16});
  // The sums have a deviation of sqrt(inputs), and reach about four times that.
  const double tolerance = 1e-5 * 4 * std::sqrt(static_cast<double>(input[3]));
  expect_float_product(c, conv,
                       {c.input({}, input), c.builder().constant(c.tensor(dtype, weights))},
                       channels, "winograd", tolerance);
}

TEST(Kernels, Winograd) {
  for_each_seed(24, [](KernelCase& c) {
    check_winograd(c, {c.between(1, 2), c.between(7, 14), c.between(7, 18), c.between(16, 35)},
                   c.between(16, 40));
  });
}

TEST(Kernels, WinogradInBandsAndBlocks) {
  for_each_seed(4, [](KernelCase& c) {
    check_winograd(c, {1, c.between(7, 26), 21, 17}, c.between(65, 140));
  });
  for_each_seed(1, [](KernelCase& c) { check_winograd(c, {2, 50, 50, 16}, 66); });
}

TEST(Kernels, OneRow) {
  for_each_seed(30, [](KernelCase& c) {
    const std::int64_t depth = c.awkward_size(70);
    const std::int64_t columns = c.pick<std::int64_t>({128, 256, 257, 300});
    Value* weights = c.builder().constant(c.tensor(DType::kFloat32, {depth, columns}));
    expect_float_product(c, ops::MatMul{}, {c.input({}, {1, depth}), weights}, columns, "gemm_f32",
                         1e-5);
  });
}

/// Real values lie within 1. `depth_axis` may have blocks.
Value* narrow_weights(KernelCase& c, DType dtype, const Shape& shape, int channel_axis,
                      std::optional<int> depth_axis) {
  const IntegerRange range = integer_range(dtype);
  Tensor stored(dtype, shape);
  Writer writer(stored);
  for (std::int64_t i = 0; i < writer.size(); ++i)
    writer.set_integer(i, c.between(range.lowest, range.highest));
  Quantization quantization = {.axis = channel_axis};
  std::int64_t count = c.chance(0.3F) ? 1 : shape[channel_axis];
  if (depth_axis && c.chance()) {
    quantization = {.axis = *depth_axis, .block_size = c.pick({7, 32, 1000})};
    count = shape[channel_axis] * ((shape[*depth_axis] - 1) / quantization.block_size + 1);
  }
  for (; count > 0; --count) {
    quantization.scales.push_back(c.real(0.2F, 1) /
                                  static_cast<float>(range.highest - range.lowest));
    quantization.zero_points.push_back(
        static_cast<std::int32_t>(c.between(range.lowest, range.highest)));
  }
  return c.builder().constant(stored, std::make_shared<Quantization>(quantization));
}

TEST(Kernels, LargeQuantizedWeightsStayNarrow) {
  for_each_seed(40, [](KernelCase& c) {
    const std::int64_t depth = c.between(200, 230);
    const std::int64_t columns = c.between(170, 220);
    const DType dtype =
        c.pick({DType::kInt8, DType::kUInt8, DType::kInt4, DType::kUInt4, DType::kInt2});
    const ops::MatMul op = {.transpose_b = c.chance()};
    Value* weights = op.transpose_b ? narrow_weights(c, dtype, {columns, depth}, 0, 1)
                                    : narrow_weights(c, dtype, {depth, columns}, 1, 0);
    expect_float_product(c, op, {c.input({}, {c.pick({1, 1, 2, 13}), depth}), weights}, columns,
                         is_8_bit(dtype) ? "gemm_f32_w8" : "gemm_f32_w4", 5e-5);
  });
  for_each_seed(4, [](KernelCase& c) {
    Value* weights = narrow_weights(c, DType::kInt8, {70, 3, 3, 55}, 0, std::nullopt);
    expect_float_product(c, ops::Conv{c.window(3, 3)}, {c.input({}, {1, 9, 9, 55}), weights}, 70,
                         "conv_f32_w8", 1e-4);
  });
}

TEST(Kernels, IntegerSums) {
  for_each_seed(60, [](KernelCase& c) {
    const std::int64_t depth = c.awkward_size(40);
    const std::int64_t columns = c.awkward_size(90);
    const DType dtype = c.pick({DType::kInt8, DType::kUInt8});
    const Encoding sums = {DType::kInt32};
    if (c.chance()) {
      Value* weights = c.builder().constant(c.tensor(DType::kInt8, {depth, columns}),
                                            Encoding::quantized(DType::kInt8, 1, 0).quantization);
      Value* x = c.input(c.bytes(), {c.between(1, 20), depth});
      return c.expect_agreement(c.builder().add(ops::MatMul{}, {x, weights}, sums), "gemm_u8");
    }
    Value* weights = narrow_weights(c, dtype, {columns, 2, 2, depth}, 0, std::nullopt);
    Value* x = c.input(c.bytes(), {1, 9, 9, depth});
    c.expect_agreement(c.builder().add(ops::Conv{c.window(2, 2)}, {x, weights}, sums), "conv_u8");
  });
}

}  // namespace
}  // namespace sanderling::test
