#include <limits>

#include "ops/matmul.h"
#include "passes/sketch.h"

namespace sanderling::test {
namespace {

const Shape kImage = {1, 4, 3, 3};

Value* ramp(Sketch& s, Value* x, double shift = 3) {
  return s.clamp(s.binary(kAdd, x, s.number(shift)), 0, 6);
}

TEST(FoldIntoProducts, BatchNormalization) {
  Sketch s;
  Value* y = s.binary(kSubtract, s.conv(s.input(kImage), 3), s.constant({3}));
  y = s.binary(kMultiply, s.constant({1, 1, 1, 3}), s.binary(kDivide, y, s.number(3)));
  EXPECT_EQ(s.plan({s.binary(kAdd, y, s.constant({3}))}), "conv");
}

TEST(FoldIntoProducts, BiasAndScaleOfAMatrixProduct) {
  Sketch s;
  Value* y = s.add(ops::MatMul{.transpose_b = true}, {s.input({-2, 3}), s.constant({3, 3})});
  y = s.binary(kAdd, s.constant({3}), y);
  EXPECT_EQ(s.plan({s.binary(kMultiply, y, s.constant({3}))}), "matmul");
}

TEST(FoldIntoProducts, DeclinesWhatIsNotOneFiniteNumberForEachChannel) {
  Sketch s;
  Value* x = s.input(kImage);
  Value* infinity = s.number(std::numeric_limits<float>::infinity());
  EXPECT_EQ(s.plan({s.binary(kMultiply, s.conv(x, 3), s.constant({3, 1})),
                    s.binary(kAdd, s.conv(x, 1), s.constant({3})),
                    s.binary(kAdd, s.conv(x, 3), s.constant({1, 1, 1, 1, 3})),
                    s.binary(kSubtract, s.constant({3}), s.conv(x, 3)),
                    s.binary(kMultiply, s.conv(x, 3), infinity)}),
            "conv multiply conv add conv add conv subtract conv multiply");
}

TEST(FoldIntoProducts, ZeroPaddingOnEitherSideOfTheInputsTranspose) {
  Sketch s;
  Value* x = s.add(ops::Pad{}, {s.input({1, 3, 4, 5}), s.list({0, 0, 1, 0, 0, 0, 2, 3})});
  x = s.add(ops::Pad{}, {s.conv_channels_first(x, 2), s.list({0, 0, 0, 1, 0, 0, 1, 0})});
  EXPECT_EQ(s.plan({s.conv_channels_first(x, 2)}), "transpose conv conv transpose");
}

TEST(FoldIntoProducts, DeclinesOtherPadding) {
  Sketch s;
  Value* x = s.input(kImage);
  Value* rows = s.list({0, 1, 0, 0, 0, 1, 0, 0});
  EXPECT_EQ(s.plan({s.conv(s.add(ops::Pad{}, {x, rows, s.number(1)}), 2),
                    s.conv(s.add(ops::Pad{ops::Pad::Mode::kEdge}, {x, rows}), 2),
                    s.conv(s.add(ops::Pad{}, {x, s.list({0, -1, 0, 0, 0, 0, 0, 0})}), 2),
                    s.conv(s.add(ops::Pad{}, {x, s.list({0, 0, 0, 1, 0, 0, 0, 0})}), 2)}),
            "pad conv pad conv pad conv pad conv");
}

TEST(FoldIntoProducts, QuantizedPaddingMustBeTheZeroPoint) {
  Sketch s;
  Value* x = s.input(kImage, uint8(0.01F, 9));
  const auto padded_conv = [&](std::uint8_t stored) {
    Value* element = s.builder.constant(make_tensor<std::uint8_t>({stored}, {}));
    Value* padded = s.add(ops::Pad{}, {x, s.list({0, 1, 0, 0, 0, 1, 0, 0}), element});
    return s.conv(padded, s.per_channel_weights({2, 3, 3, 3}), nullptr, uint8(0.05F));
  };
  EXPECT_EQ(s.plan({padded_conv(9), padded_conv(0)}), "conv:uint8 pad:uint8 conv:uint8");
}

TEST(FoldIntoProducts, FlattenedImageReordersTheWeights) {
  Sketch s;
  Value* rows = s.reshape(s.conv_channels_first(s.input({2, 1, 3, 5}), 4), {2, 60});
  Value* quantized = s.dequantize(s.per_channel_weights({7, 60}));
  EXPECT_EQ(s.plan({s.add(ops::MatMul{}, {rows, s.constant({60, 7})}),
                    s.add(ops::MatMul{.transpose_b = true}, {rows, quantized})}),
            "reshape conv reshape matmul reshape matmul");
}

TEST(FoldIntoProducts, DeclinesATransposeThatMixesRows) {
  Sketch s;
  Value* rows = s.reshape(s.transpose(s.input({2, 2, 3}), {1, 0, 2}), {2, 6});
  EXPECT_EQ(s.plan({s.add(ops::MatMul{}, {rows, s.constant({6, 7})})}), "transpose reshape matmul");
}

TEST(RecognizeActivations, FindsEachSpelling) {
  Sketch s;
  Value* x = s.binary(kMultiply, s.input({99}), s.number(5));
  Value* six = s.number(6);
  EXPECT_EQ(s.plan({s.binary(kMultiply, s.unary(kSigmoid, x), x),
                    s.binary(kMultiply, s.number(1.0 / 6), ramp(s, x)),
                    s.binary(kMultiply, x, s.binary(kDivide, ramp(s, x), six)),
                    s.binary(kDivide, s.binary(kMultiply, ramp(s, x), x), six),
                    s.binary(kMultiply, s.binary(kDivide, x, six), ramp(s, x))}),
            "multiply swish hard_sigmoid hard_swish hard_swish hard_swish");
}

TEST(RecognizeActivations, DeclinesNearMisses) {
  Sketch s;
  Value* x = s.input({9});
  Value* quantized = s.input({99}, uint8(0.1F));
  Value* wide_six = ops::unsqueeze(s.builder, s.number(6), {0, 1});
  EXPECT_EQ(
      s.plan({s.binary(kMultiply, s.unary(kSigmoid, s.input({9})), x),
              s.binary(kDivide, ramp(s, x, 3.001), s.number(6)),
              s.binary(kDivide, s.number(6), ramp(s, x)), s.binary(kDivide, ramp(s, x), wide_six),
              s.add(ops::Binary{kMultiply}, {s.unary(kSigmoid, quantized), quantized})}),
      "sigmoid multiply add clamp divide add clamp divide add clamp divide sigmoid:uint8 "
      "multiply:uint8");
}

TEST(FuseEpilogues, StepsKeepTheirOrder) {
  Sketch s;
  Value* x = s.input({-2, -4, -3, 3});
  Value* y = s.conv(x, 3);
  y = s.binary(kAdd, x, s.binary(kMultiply, y, s.unary(kSigmoid, y)));
  EXPECT_EQ(s.plan({s.binary(kAdd, s.clamp(y, 0, 1), x)}), "conv+swish+add+clamp+add");
}

TEST(FuseEpilogues, QuantizedStepsKeepTheirRounding) {
  Sketch s;
  Value* x = s.input({7, 5}, uint8(0.013F));
  Value* y = s.add(ops::MatMul{}, {x, s.per_channel_weights({5, 5}, 1)}, uint8(0.3F));
  y = s.add(ops::Binary{kAdd}, {x, y}, uint8(0.07F, 90));
  y = s.add(ops::Unary{kHardSwish}, {s.reshape(y, {35})}, uint8(0.011F, 30));
  EXPECT_EQ(s.plan({s.quantize(y, uint8(0.02F))}),
            "matmul+add+hard_swish+clamp:uint8 reshape:uint8");
}

TEST(FuseEpilogues, DeclinesAProductThatIsUsedAgain) {
  Sketch s;
  Value* x = s.input(kImage);
  Value* output = s.conv(x, 3);
  Value* doubled = s.conv(x, 3);
  EXPECT_EQ(s.plan({output, s.clamp(output, 0, 1), s.binary(kAdd, doubled, doubled)}),
            "conv conv clamp add");
}

TEST(FuseEpilogues, DeclinesAResidualThatMayBroadcast) {
  Sketch s;
  Value* y = s.conv(s.input({1, -4, 3, 3}), 3);
  EXPECT_EQ(s.plan({s.binary(kAdd, y, s.input({1, -1, 3, 3}))}), "conv add");
}

TEST(FuseEpilogues, NothingFoldsIntoTheBiasAcrossAStep) {
  Sketch s;
  Value* y = s.clamp(s.conv(s.input(kImage), 3), 0, 1);
  EXPECT_EQ(s.plan({s.binary(kAdd, y, s.constant({3}))}), "conv+clamp add");
}

}  // namespace
}  // namespace sanderling::test
