#include <gmock/gmock.h>
#include <sanderling/diff.h>

#include <cmath>
#include <string>

#include "ops/build.h"
#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/quantize.h"
#include "support/models.h"
#include "support/stateful_model.h"
#include "support/tensors.h"

namespace sanderling::test {
namespace {

using Function = ops::Unary::Function;

struct Network {
  std::string prefix = {};
  double input_scale = 1;
  std::uint64_t second_seed = 2;
  Function activation = Function::kTanh;
  float step = 0;  ///< If it is not 0, the first product is quantised by it.
};

/// Two products on an image of float32[1, ?, 4, 3], with an activation between them.
Model network(const Network& network) {
  return model_of(build_graph([&](Builder& b) {
    const auto layer = [&](const std::string& name, Op op, std::vector<Value*> inputs,
                           std::optional<Encoding> result = {}) {
      b.begin_source({.name = name});
      Value* value = b.add(std::move(op), std::move(inputs), std::move(result));
      value->name = network.prefix + name;
      return value;
    };
    const auto weights = [&](std::uint64_t seed, const Shape& shape) {
      return b.constant(Random(seed).tensor(DType::kFloat32, shape));
    };
    Value* x = b.input({}, {1, -1, 4, 3});
    x = ops::binary(b, ops::Binary::Function::kMultiply, x,
                    ops::scalar(b, network.input_scale, {}));
    x = layer("first", ops::MatMul{}, {x, weights(1, {3, 8})});
    if (network.step > 0) {
      x = layer("quantize", ops::Quantize{}, {x},
                Encoding::quantized(DType::kInt8, {{network.step}, {0}}));
      x = layer("dequantize", ops::Dequantize{}, {x});
    }
    x = layer("activation", ops::Unary{network.activation}, {x});
    b.output(layer("second", ops::MatMul{}, {x, weights(network.second_seed, {8, 8})}));
  }));
}

Diff diff_of_two_sizes(const Network& twin) {
  Comparison comparison(network({}), network(twin));
  Random random(0);
  for (const std::int64_t rows : {5, 9})
    comparison.add({{"x0", random.tensor(DType::kFloat32, {1, rows, 4, 3})}});
  return comparison.result();
}

/// The cause and B's operator.
std::string blame_for(const Network& twin) {
  const std::optional<Divergence> first = diff_of_two_sizes(twin).first_divergence;
  return first ? first->cause + " at " + first->b.name : "none";
}

TEST(Comparison, TwinsMatch) {
  for (const Network& twin : {Network{}, {.prefix = "b_"}, {.prefix = "b_", .step = 0.02F}}) {
    const Diff found = diff_of_two_sizes(twin);
    EXPECT_TRUE(found.match);
    EXPECT_FALSE(found.first_divergence);
    EXPECT_EQ(found.pairs.size(), 4);
    EXPECT_EQ(found.samples.size(), 2);
  }
  EXPECT_TRUE(diff(model_of(small_network())).match);
}

TEST(Comparison, NamesEachFault) {
  EXPECT_EQ(blame_for({.prefix = "b_", .second_seed = 3}), "weights at second");
  EXPECT_EQ(blame_for({.activation = Function::kSigmoid}), "activation at activation");
  EXPECT_EQ(blame_for({.prefix = "b_", .input_scale = 2}), "normalization at first");
  EXPECT_EQ(blame_for({.step = 0.002F}), "saturated_range at first");
  EXPECT_EQ(blame_for({.step = 0.5F}), "coarse_range at first");
}

TEST(Comparison, TakesRecordedTensors) {
  const Model model = model_of(build_graph(
      [](Builder& b) { b.output(b.add(ops::Unary{Function::kAbs}, {b.input({}, {-1})})); }));
  const auto against = [&](const std::vector<float>& y) {
    return diff(model, RecordedTensors{{{"x0", floats({-3, 4})}, {"y0", floats(y)}}});
  };
  EXPECT_TRUE(against({3, 4}).match);
  EXPECT_DOUBLE_EQ(against({3, 5}).samples[0].relative_error, 0.2);
  EXPECT_EQ(against({3, NAN}).first_divergence.value().cause, "not_finite");
  EXPECT_EQ(against({}).first_divergence.value().cause, "shape");
}

TEST(Comparison, FollowsStateAndLoops) {
  Comparison comparison(accumulator(2), {}, {.signature_a = "add"});
  const Tensor turns = number(20);
  for (int sample = 0; sample < 2; ++sample)
    comparison.add({{"x0", floats({1, 2})}, {"x1", turns}});
  EXPECT_TRUE(comparison.result().match);
}

TEST(Comparison, ASampleThatFailsAddsNothing) {
  Comparison comparison(network({}), network({}));
  EXPECT_EQ(error_from([&] { comparison.result(); }), ErrorCode::kInvalidArgument);
  EXPECT_EQ(error_from([&] { comparison.add({{"x0", floats({1})}}); }), ErrorCode::kWrongShape);
  comparison.add();
  EXPECT_EQ(comparison.result().samples.size(), 1);
}

}  // namespace
}  // namespace sanderling::test
