#include <cmath>
#include <limits>

#include "ops/cast.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/reduce.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "passes/sketch.h"

namespace sanderling::test {
namespace {

Value* mean(Sketch& s, Value* x, std::int64_t axis = -1) {
  return s.add(ops::Reduce{ops::Reduce::Function::kMean}, {x, s.list({axis})});
}

Value* deviation(Sketch& s, Value* x, std::int64_t axis = -1) {
  return s.unary(kSqrt,
                 s.binary(kAdd, mean(s, s.binary(kPower, x, s.number(2)), axis), s.number(1e-5)));
}

Value* erf_gate(Sketch& s, Value* x, double divisor = std::sqrt(2.0)) {
  return s.binary(kAdd, s.unary(kErf, s.binary(kDivide, x, s.number(divisor))), s.number(1));
}

TEST(FuseScaledSums, TakesOnlyWhatVariesAlongARow) {
  const auto plan = [](const Shape& offsets, const Shape& scales, const Shape& bias) {
    Sketch s;
    const Encoding integers = {DType::kInt32};
    Value* sums = s.binary(kSubtract, s.input({4, 5}, integers), s.input(offsets, integers));
    Value* scaled = s.binary(kMultiply, s.add(ops::Cast{DType::kFloat32}, {sums}), s.input(scales));
    return s.plan({s.binary(kAdd, s.input(bias), scaled)});
  };
  EXPECT_EQ(plan({5}, {1, 5}, {5}), "scale_sums");
  EXPECT_EQ(plan({5}, {}, {4, 5}), "scale_sums add");
  EXPECT_EQ(plan({4, 1}, {5}, {5}), "subtract scale_sums");
  EXPECT_EQ(plan({5}, {4, 1}, {5}), "subtract cast multiply add");
  EXPECT_EQ(plan({5}, {1, 1, 5}, {5}), "subtract cast multiply add");
}

TEST(ShareSizes, OnlyWhenTheyAreEqual) {
  Sketch s;
  Value* x = s.input({-2, 6});
  const auto reshaped = [&](const Dims& sizes) {
    return s.add(ops::Reshape{}, {s.unary(kTanh, x), ops::sizes(s.builder, x, sizes)});
  };
  const Dim rows = Dim::symbol(0);
  EXPECT_EQ(s.plan({reshaped({rows, 2, 3}), reshaped({rows, 3, 2}), reshaped({rows, 2, 3})}),
            "tanh shape_of reshape tanh shape_of reshape tanh reshape");
}

TEST(RecognizeNorms, LayerAndRootMeanSquare) {
  Sketch s;
  Value* x = s.input({-2, 3, 5});
  Value* centered = s.binary(kSubtract, x, mean(s, x));
  Value* scaled =
      s.binary(kMultiply, s.binary(kDivide, centered, deviation(s, centered)), s.constant({5}));
  Value* inverse = s.binary(kDivide, s.number(1), deviation(s, x));
  EXPECT_EQ(s.plan({s.binary(kAdd, scaled, s.constant({1, 1, 5})),
                    s.binary(kMultiply, s.constant({5}), s.binary(kMultiply, x, inverse))}),
            "norm norm");
}

TEST(RecognizeNorms, DeclinesOtherAxesOperandsAndOrders) {
  const auto plan = [](const auto& build) {
    Sketch s;
    return s.plan({build(s, s.input({3, 3}))});
  };
  EXPECT_EQ(plan([](Sketch& s, Value* x) { return s.binary(kDivide, x, deviation(s, x, 0)); }),
            "multiply reduce add sqrt divide");
  EXPECT_EQ(
      plan([](Sketch& s, Value* x) { return s.binary(kDivide, s.input({3, 3}), deviation(s, x)); }),
      "multiply reduce add sqrt divide");
  EXPECT_EQ(plan([](Sketch& s, Value* x) {
              Value* centered = s.binary(kSubtract, x, mean(s, x, 0));
              return s.binary(kMultiply, s.binary(kDivide, centered, deviation(s, centered)),
                              s.constant({3, 1}));
            }),
            "reduce subtract norm multiply");
  EXPECT_EQ(plan([](Sketch& s, Value* x) {
              Value* shifted =
                  s.binary(kAdd, s.binary(kDivide, x, deviation(s, x)), s.constant({3}));
              return s.binary(kMultiply, shifted, s.constant({3}));
            }),
            "norm multiply");
}

TEST(RecognizeActivations, GeluInBothForms) {
  Sketch s;
  Value* x = s.input({2, 9});
  Value* cube = s.binary(kMultiply, s.binary(kPower, x, s.number(3)), s.number(0.044715));
  Value* curve =
      s.unary(kTanh, s.binary(kMultiply, s.binary(kAdd, x, cube), s.number(0.7978845608)));
  Value* exact = s.binary(kMultiply, s.binary(kMultiply, x, erf_gate(s, x)), s.number(0.5));
  Value* gate = s.binary(kAdd, s.number(1), curve);
  EXPECT_EQ(s.plan({exact, s.binary(kMultiply, s.binary(kMultiply, x, s.number(0.5)), gate)}),
            "gelu gelu_tanh");
}

TEST(RecognizeActivations, DeclinesNearMissesOfGelu) {
  for (const int miss : {0, 1, 2}) {
    Sketch s;
    Value* x = s.input({2, 9});
    Value* gate = erf_gate(s, miss == 0 ? s.input({2, 9}) : x, miss == 1 ? 1.414 : std::sqrt(2.0));
    EXPECT_EQ(s.plan({s.binary(kMultiply, s.binary(kMultiply, x, gate),
                               s.number(miss == 2 ? 0.4 : 0.5))}),
              "divide erf add multiply multiply");
  }
}

struct Heads {
  explicit Heads(Sketch& s)
      : queries(s.transpose(s.input({-2, -4, 3, 5}), {0, 2, 1, 3})),
        keys(s.transpose(s.input({-2, -4, 3, 5}), {0, 2, 3, 1})),
        values(s.transpose(s.input({-2, -4, 3, 6}), {0, 2, 1, 3})) {}
  Value* queries;
  Value* keys;
  Value* values;
};

TEST(FuseAttention, TakesScalesMasksAndTransposes) {
  Sketch s;
  const Heads heads(s);
  Value* scores =
      s.add(ops::MatMul{}, {s.binary(kMultiply, heads.queries, s.number(0.7)), heads.keys});
  scores = s.binary(kAdd, s.input({-2, 1, 1, -4}), s.binary(kDivide, scores, s.number(3)));
  Value* y = s.add(ops::MatMul{}, {s.add(ops::Softmax{3}, {scores}), heads.values});
  EXPECT_EQ(s.plan({s.transpose(y, {0, 2, 1, 3})}), "attention");
}

TEST(FuseAttention, KeepsZerosForRowsThatAreAllMasked) {
  Sketch s;
  const Heads heads(s);
  std::vector<float> mask(16, 0);
  std::fill_n(mask.begin(), 6, -std::numeric_limits<float>::infinity());
  Value* scores = s.binary(kAdd, s.add(ops::MatMul{}, {heads.queries, heads.keys}),
                           s.builder.constant(make_tensor(mask, {4, 4})));
  Value* weights = s.add(ops::Softmax{3}, {scores});
  Value* is_nan = s.add(ops::Compare{ops::Compare::Relation::kNotEqual}, {weights, weights});
  weights = s.add(ops::Select{}, {is_nan, s.number(0), weights});
  EXPECT_EQ(s.plan({s.add(ops::MatMul{}, {weights, heads.values})}), "attention");
}

TEST(FuseAttention, DeclinesAnotherAxisABetaAndWeightsThatAreWanted) {
  for (const int miss : {0, 1, 2}) {
    Sketch s;
    Value* x = s.input({2, 4, 4});
    Value* weights = s.add(ops::Softmax{miss == 0 ? 1 : 2, miss == 1 ? 2.0F : 1.0F},
                           {s.add(ops::MatMul{}, {x, x})});
    Value* y = s.add(ops::MatMul{}, {weights, x});
    EXPECT_EQ(s.plan({y, miss == 2 ? weights : y}), "matmul softmax matmul");
  }
}

TEST(WidenHalves, RoundsAtTheEndAndAtTheFilesOwnCasts) {
  const Encoding half = {DType::kFloat16};
  Sketch s;
  Value* y = s.add(ops::MatMul{}, {s.input({2, 4}, half), s.constant({4, 6}, half)});
  y = s.unary(kAbs, s.transpose(s.clamp(y, 0, 6), {1, 0}));
  y = s.add(ops::Cast{DType::kFloat16}, {s.add(ops::Cast{DType::kFloat32}, {y})});
  // Rounding commutes with all that follows the product, so the results are the same.
  EXPECT_EQ(s.plan({s.unary(kNegate, y)}),
            "cast matmul+clamp transpose abs cast cast cast cast negate cast");
}

}  // namespace
}  // namespace sanderling::test
