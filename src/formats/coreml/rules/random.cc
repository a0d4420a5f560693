#include "formats/random.h"
#include "formats/coreml/rules.h"
#include "formats/logic.h"
#include "ops/shape.h"

namespace sanderling::coreml {
namespace {

formats::Seed read_seed(Operator& op) {
  const std::int64_t seed = op.integer("seed", -1);
  return seed == -1 ? formats::Seed() : formats::Seed(seed);
}

/// offset + spread * a draw
Value* draw(Operator& op, formats::Distribution distribution, float offset, float spread) {
  Value* sizes = formats::cast(op.builder(), op.input("shape"), DType::kInt64);
  Value* x = formats::random(op.builder(), distribution, DType::kFloat32, sizes, read_seed(op));
  return op.call("linear_activation", {{"x", x}, {"alpha", spread}, {"beta", offset}});
}

Results random_normal(Operator& op) {
  return draw(op, formats::Distribution::kNormal, op.real("mean", 0), op.real("stddev", 1));
}

Results random_uniform(Operator& op) {
  const float low = op.real("low", 0);
  return draw(op, formats::Distribution::kUniform, low, op.real("high", 1) - low);
}

Results random_bernoulli(Operator& op) {
  return formats::compare_with_number(op.builder(), formats::Relation::kLess,
                                      draw(op, formats::Distribution::kUniform, 0, 1),
                                      op.real("prob", 0.5F));
}

Results random_categorical(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input();
  require(x->rank() > 0, "the input has no axis");
  if (op.choice<bool>("mode", {{"logits", false}, {"probs", true}}))
    x = formats::unary(builder, UnaryFunction::kLog, x);
  const std::int64_t count = op.integer("size", 1);
  Value* classes = formats::multinomial(builder, formats::as_matrix(builder, x, x->rank() - 1),
                                        ops::integers(builder, {count}), read_seed(op));
  Dims sizes = ops::axis_sizes(x);
  sizes.back() = count;
  return builder.add(ops::Reshape{}, {classes, ops::sizes(builder, x, sizes)});
}

constexpr Rule kRules[] = {
    {"random_bernoulli", random_bernoulli},
    {"random_categorical", random_categorical},
    {"random_normal", random_normal},
    {"random_uniform", random_uniform},
};

}  // namespace

std::span<const Rule> random_rules() { return kRules; }

}  // namespace sanderling::coreml
