#include <limits>

#include "ops/matmul.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/softmax.h"
#include "passes/sketch.h"

namespace sanderling::test {
namespace {

const Encoding kInput = uint8(0.013F, 101);
const Encoding kResult = uint8(0.021F, 77);

/// A float convolution of a dequantised input with dequantised weights.
Value* dequantized_conv(Sketch& s, Value* bias, int scale_axis = 0) {
  Value* x = s.dequantize(s.input({1, 4, 4, 3}, kInput));
  return s.conv(x, s.dequantize(s.per_channel_weights({3, 3, 3, 3}, scale_axis)), bias);
}

TEST(FoldQuantization, ConvolutionTakesAFloatBias) {
  Sketch s;
  EXPECT_EQ(s.plan({s.quantize(dequantized_conv(s, s.constant({3})), kResult)}, 1), "conv:uint8");
}

TEST(FoldQuantization, BiasInAnotherScaleIsRescaled) {
  Sketch s;
  Value* bias = s.dequantize(s.constant({3}, Encoding::quantized(DType::kInt32, 0.001F, 0)));
  EXPECT_EQ(s.plan({s.quantize(dequantized_conv(s, bias), kResult)}, 1), "conv:uint8");
}

TEST(FoldQuantization, DeclinesABiasBeyondInt32) {
  Sketch s;
  Value* bias = s.builder.constant(make_tensor<float>({0, 1e6F, 0}, {3}));
  EXPECT_EQ(s.plan({s.quantize(dequantized_conv(s, bias), kResult)}),
            "conv scale_sums quantize:uint8");
}

TEST(FoldQuantization, DeclinesABiasFinerThanTheSum) {
  Sketch s;
  Value* y = dequantized_conv(s, s.constant({3}));
  EXPECT_EQ(s.plan({s.quantize(y, uint8(1e-6F))}), "conv scale_sums quantize:uint8");
}

TEST(FoldQuantization, DeclinesScalesAlongTheDepth) {
  Sketch s;
  EXPECT_EQ(s.plan({s.quantize(dequantized_conv(s, nullptr, 3), kResult)}),
            "dequantize conv quantize:uint8");
}

TEST(FoldQuantization, KeepsAFloatResultThatIsAlsoAnOutput) {
  Sketch s;
  Value* y = dequantized_conv(s, nullptr);
  EXPECT_EQ(s.plan({y, s.quantize(y, kResult)}), "conv scale_sums quantize:uint8");
}

TEST(FoldQuantization, EqualQuantizesAreOne) {
  Sketch s;
  Value* y = dequantized_conv(s, nullptr);
  EXPECT_EQ(s.plan({s.quantize(y, kResult), s.quantize(y, kResult)}, 1), "conv:uint8");
}

TEST(FoldQuantization, RisesThroughClampMaximumAndMovement) {
  Sketch s;
  const ops::Pool pool{ops::Pool::Function::kMaximum, {{{{.size = 2}, {.size = 2}}}}};
  Value* y = s.add(pool, {s.clamp(dequantized_conv(s, nullptr), 0, 1)});
  EXPECT_EQ(s.plan({s.quantize(s.reshape(y, {-1}), kResult)}, 1),
            "conv+clamp:uint8 pool:uint8 reshape:uint8");
}

TEST(FoldQuantization, DoesNotRiseThroughAClampThatMaySeeNan) {
  Sketch s;
  Value* x = s.input({4});
  s.inputs[0].mutable_values<float>()[0] = std::numeric_limits<float>::quiet_NaN();
  EXPECT_EQ(s.plan({s.quantize(s.clamp(x, 0, 1), kResult)}), "clamp quantize:uint8");
}

TEST(FoldQuantization, FoldsEachKindOfOperator) {
  Sketch s;
  Value* x = s.dequantize(s.input({8, 5}, kInput));
  Value* product = s.add(ops::MatMul{}, {x, s.dequantize(s.per_channel_weights({5, 70}, 1))});
  std::vector<Value*> outputs = {
      s.binary(kAdd, product, s.constant({70})),
      s.binary(kMultiply, x, s.dequantize(s.constant({5}, kResult))),
      s.unary(kSigmoid, x),
      s.add(ops::Softmax{1}, {x}),
      s.add(ops::Reduce{ops::Reduce::Function::kMean}, {x, s.list({0})}),
      s.add(ops::Concat{0}, {x, s.dequantize(s.input({1, 5}, kResult))})};
  for (Value*& y : outputs) y = s.quantize(y, kResult);
  EXPECT_EQ(s.plan(outputs, 1),
            "matmul:uint8 multiply:uint8 sigmoid:uint8 softmax:uint8 reduce:uint8 quantize:uint8 "
            "concat:uint8");
}

TEST(AbsorbWeights, FloatProductsKeepNarrowWeights) {
  Sketch s;
  Value* quantized = s.reshape(s.dequantize(s.per_channel_weights({2, 3, 2})), {2, 1, 3, 2});
  Value* half = s.add(ops::Cast{DType::kFloat32}, {s.constant({9, 3, 3, 2}, {DType::kFloat16})});
  ASSERT_EQ(s.plan({s.conv(s.conv(s.input({1, 4, 4, 2}), quantized), half)}), "conv conv");
  EXPECT_EQ(s.optimized->nodes.front().input(1)->dtype(), DType::kInt8);
  EXPECT_EQ(s.optimized->nodes.back().input(1)->dtype(), DType::kFloat16);
}

TEST(AbsorbWeights, TableStaysNarrowAndOtherConstantsWiden) {
  Sketch s;
  Value* indices = s.input({2}, {DType::kInt8});
  Value* rows = s.add(ops::Gather{0}, {s.dequantize(s.constant({128, 80}, int8(0.1F))), indices});
  EXPECT_EQ(s.plan({s.binary(kAdd, rows, s.dequantize(s.constant({80}, kInput)))}),
            "gather:int8 dequantize add");
}

TEST(MakeUnsigned, FlipsOnlyAtTheEdges) {
  Sketch s;
  Value* x = s.input({1, 4, 4, 2}, int8(0.013F, -7));
  Value* y = s.conv(x, s.per_channel_weights({2, 3, 3, 2}), nullptr, int8(0.02F, 5));
  y = s.binary(kMultiply, s.binary(kAdd, y, x), s.constant({2}, int8(0.01F)));
  y = s.add(ops::Pad{}, {y, s.list({0, 0, 0, 1, 0, 0, 0, 0}), s.constant({}, {DType::kInt8})});
  EXPECT_EQ(s.plan({y}), "flip_sign:uint8 conv+add:uint8 multiply:uint8 pad:uint8 flip_sign:int8");
}

TEST(MakeUnsigned, FlipsMergeIntoQuantizeAndDequantize) {
  Sketch s;
  Value* x = s.quantize(s.input({99}), int8(0.01F, 3));
  EXPECT_EQ(s.plan({s.dequantize(s.unary(kTanh, x)), s.quantize(s.input({99}), int8(0.01F))}),
            "quantize:uint8 tanh:uint8 dequantize quantize:int8");
}

TEST(MakeUnsigned, RawIntegersKeepTheirSign) {
  Sketch s;
  Value* raw = ops::reinterpret(s.builder, s.unary(kTanh, s.input({99}, int8(0.01F))), nullptr);
  EXPECT_EQ(s.plan({s.unary(kAbs, raw)}),
            "flip_sign:uint8 tanh:uint8 flip_sign:int8 reinterpret:int8 abs:int8");
}

}  // namespace
}  // namespace sanderling::test
