#include "ops/shape.h"
#include "passes/constants.h"
#include "passes/sketch.h"

namespace sanderling::test {
namespace {

TEST(Simplify, FoldsLargeConstants) {
  Sketch s;
  Value* table = s.unary(kExp, s.transpose(s.constant({20, 30}), {1, 0}));
  EXPECT_EQ(s.plan({s.binary(kAdd, s.input({30, 20}), table)}), "add");
}

TEST(Simplify, LeavesAConstantThatWouldGrowLarge) {
  Sketch s;
  s.optimize({s.add(ops::Expand{}, {s.number(1), s.list({1 << 15, 1 << 15})})});
  EXPECT_EQ(summary(*s.optimized), "expand");
}

TEST(Simplify, StopsFoldingWhenTheBudgetIsSpent) {
  Sketch s;
  s.builder.output(s.unary(kAbs, s.unary(kNegate, s.constant({100}))));
  rewrite(*s.graph, {passes::FoldConstants(/*budget_bytes=*/799)}, Stop());
  EXPECT_EQ(summary(*s.graph), "abs");
}

TEST(Simplify, LeavesAFailureToTheRun) {
  Sketch s;
  Value* zeros = s.builder.constant(Tensor(DType::kInt32, {100}));
  s.optimize({s.binary(kDivide, zeros, zeros)});
  EXPECT_EQ(summary(*s.optimized), "divide");
}

TEST(Simplify, ReadsSizesFromTheInputsSoThatTheirTensorCanFuse) {
  Sketch s;
  Value* y = s.conv(s.input({1, -5, -6, 2}), 3);
  Value* sizes = s.add(ops::ShapeOf{ops::axis_sizes(y), {4}}, {y});
  Value* doubled = s.binary(kMultiply, sizes, s.list({2}));
  EXPECT_EQ(s.plan({doubled, s.clamp(y, 0, 6)}), "shape_of conv+clamp");
}

TEST(Simplify, RemovesWhatChangesNothing) {
  Sketch s;
  Value* x = s.unary(kTanh, s.input({-2, 6}));
  x = s.add(ops::Cast{DType::kFloat32}, {s.reshape(x, {-1, 6})});
  x = s.add(ops::Pad{}, {s.transpose(x, {0, 1}), s.list({0, 0, 0, 0})});
  x = ops::slice(s.builder, s.add(ops::Concat{0}, {x}), 1, 0, 6);
  EXPECT_EQ(s.plan({x}), "tanh");
}

TEST(Simplify, KeepsWhatOnlyKeepsTheShape) {
  Sketch s;
  Value* x = s.add(ops::Pad{}, {s.input({4, 4}), s.list({1, 0, -1, 0})});
  x = s.add(ops::Slice{}, {x, s.list({-1}), s.list({-9}), s.list({1}), s.list({-1})});
  x = s.add(ops::Cast{DType::kFloat16}, {s.transpose(x, {1, 0})});
  EXPECT_EQ(s.plan({s.add(ops::Cast{DType::kFloat32}, {x})}), "pad slice transpose cast cast");
}

TEST(Simplify, RemovesAClampOnlyIfTheEncodingAlreadyClamps) {
  Sketch s;
  Value* x = s.input({256}, uint8(6.0F / 255, 0));
  EXPECT_EQ(s.plan({s.clamp(x, 0, 6), s.clamp(x, 0, 5.98F)}), "clamp:uint8");
}

TEST(Simplify, MergesReshapesAndReinterpretations) {
  Sketch s;
  Value* x = s.input({2, 6}, uint8(0.5F));
  x = ops::reinterpret(s.builder, ops::reinterpret(s.builder, x, nullptr),
                       x->encoding().quantization);
  EXPECT_EQ(s.plan({s.reshape(s.reshape(x, {12}), {3, -1})}), "reshape:uint8");
}

TEST(Simplify, KeepsAReshapeThatChecksADynamicSize) {
  Sketch s;
  s.optimize({s.reshape(s.reshape(s.input({-8}), {2, 3}), {-1})});
  EXPECT_THROW(run_reference(*s.optimized, s.inputs), Error);
}

}  // namespace
}  // namespace sanderling::test
