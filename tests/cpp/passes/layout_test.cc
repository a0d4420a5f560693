#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "passes/sketch.h"

namespace sanderling::test {
namespace {

TEST(Layout, ResidualNetworkKeepsOneTranspose) {
  Sketch s;
  Value* x = s.input({-2, 3, -5, -4});
  Value* y = s.conv_channels_first(s.clamp(s.conv_channels_first(x, 4), 0, 6), 4);
  y = s.binary(kAdd, y, s.conv_channels_first(x, 4));
  y = s.add(ops::Reduce{ops::Reduce::Function::kMean}, {y, s.list({2, -1})});
  EXPECT_EQ(s.plan({s.reshape(y, {-1, 4})}),
            "transpose conv+clamp conv conv+add reduce shape_of reshape");
}

TEST(Layout, SinksThroughOperatorsWithAxes) {
  Sketch s;
  Value* x = s.conv_channels_first(s.input({1, 2, 3, 5}), 4);
  x = s.add(ops::Concat{1}, {x, s.constant({1, 2, 3, 5})});
  x = s.binary(kPrelu, ops::slice(s.builder, x, 1, 1, 4), s.constant({3, 1, 1}));
  x = s.add(ops::Pad{ops::Pad::Mode::kReflect}, {x, s.list({0, 0, 1, 0, 0, 0, 0, 2})});
  x = s.add(ops::Resize{ops::Resize::Mode::kLinear, ops::Resize::Coordinates::kHalfPixel},
            {x, s.list({1, 3, 6, 9})});
  x = s.add(ops::Softmax{1}, {x});
  EXPECT_EQ(s.plan({s.transpose(x, ops::kToChannelsLast)}),
            "transpose conv concat slice prelu pad resize softmax");
}

TEST(Layout, GateFromAMatrixProductNeedsNoTranspose) {
  Sketch s;
  Value* x = s.conv_channels_first(s.input({2, 2, 3, 5}), 4);
  Value* mean = s.add(ops::Reduce{ops::Reduce::Function::kMean, false}, {x, s.list({2, 3})});
  Value* gate = s.reshape(s.add(ops::MatMul{}, {mean, s.constant({4, 4})}), {2, 4, 1, 1});
  Value* y = s.conv_channels_first(s.binary(kMultiply, gate, x), 1);
  EXPECT_EQ(s.plan({y}), "transpose conv reduce matmul reshape multiply conv reshape");
}

TEST(Layout, SkipFromTheInputSharesItsTranspose) {
  Sketch s;
  Value* x = s.input({1, 2, 3, 5});
  Value* sum = s.binary(kAdd, x, s.conv_channels_first(x, 2));
  EXPECT_EQ(s.plan({s.conv_channels_first(sum, 2)}), "transpose conv+add conv transpose");
}

TEST(Layout, AddsNoTransposeThatCannotCancel) {
  Sketch s;
  Value* y = s.conv_channels_first(s.input({1, 2, 3, 5}), 2);
  EXPECT_EQ(s.plan({s.binary(kAdd, y, s.input({1, 2, 3, 5}))}), "transpose conv transpose add");
}

TEST(Layout, ChannelShuffleMovesOnlyChannels) {
  Sketch s;
  Value* x = s.reshape(s.conv_channels_first(s.input({1, 2, 4, 5}), 6), {1, 2, 3, 4, 5});
  x = s.reshape(s.transpose(x, {0, 2, 1, 3, 4}), {1, 6, 4, 5});
  EXPECT_EQ(s.plan({s.conv_channels_first(x, 1)}),
            "transpose conv reshape transpose reshape conv reshape");
  const Node& shuffle = *std::next(s.optimized->nodes.begin(), 3);
  EXPECT_EQ(to_shape(shuffle.output()->shape()), (Shape{1, 4, 5, 3, 2}));
}

TEST(Layout, ImageBecomesTokensWithoutATranspose) {
  Sketch s;
  Value* x = s.reshape(s.conv_channels_first(s.input({2, 2, 4, 5}), 6), {2, 6, 20});
  EXPECT_EQ(s.plan({s.transpose(x, {0, 2, 1})}), "transpose conv reshape");
}

TEST(Layout, LeavesSoftmaxOnTheLastAxis) {
  Sketch s;
  Value* x = s.transpose(s.input({2, 3, 4}), {0, 2, 1});
  EXPECT_EQ(s.plan({s.add(ops::Softmax{2}, {x})}), "transpose softmax");
}

TEST(Layout, DynamicAxisIsNotTakenForOne) {
  Sketch s;
  EXPECT_EQ(s.plan({s.transpose(s.input({-2, 3}), {1, 0})}), "transpose");
}

TEST(Layout, ValuesKeepTheirNameAndLayout) {
  Sketch s;
  Value* inner = s.unary(kTanh, s.conv_channels_first(s.input({1, 2, 3, 5}), 4));
  inner->name = "inner";
  ASSERT_EQ(s.plan({s.conv_channels_first(inner, 2)}), "transpose conv+tanh conv transpose");
  const Origin& origin = std::next(s.optimized->nodes.begin())->output()->origin;
  EXPECT_EQ(origin.value, inner);
  EXPECT_EQ(origin.permutation, ops::kToChannelsFirst);
}

TEST(Layout, TransposeSinksThroughAVeryLongChain) {
  constexpr int kLength = 10'000;
  Sketch s;
  Value* x = s.transpose(s.input({2, 3}), {1, 0});
  for (int i = 0; i < kLength; ++i) x = s.unary(kNegate, x);
  s.optimize({s.transpose(x, {1, 0})});
  EXPECT_EQ(s.optimized->nodes.size(), kLength);
}

}  // namespace
}  // namespace sanderling::test
