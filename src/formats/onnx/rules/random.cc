#include "formats/random.h"

#include <bit>

#include "formats/logic.h"
#include "formats/onnx/rules.h"

namespace sanderling::onnx {
namespace {

using formats::Distribution;

formats::Seed seed_of(Operator& op) {
  if (!op.has("seed")) return std::nullopt;
  return std::bit_cast<std::uint32_t>(op.real("seed"));
}

DType drawn_type(Operator& op, DType fallback) {
  return op.has("dtype") ? to_dtype(op.integer("dtype")) : fallback;
}

Value* sizes_of_input(Operator& op) {
  Value* x = op.encoded_input(0);
  return ops::sizes(op.builder(), x, ops::axis_sizes(x));
}

Value* draw(Operator& op, Distribution distribution, Value* sizes, DType default_type) {
  Builder& builder = op.builder();
  const bool is_normal = distribution == Distribution::kNormal;
  const double offset = op.real(is_normal ? "mean" : "low", 0);
  const double scale = is_normal ? op.real("scale", 1) : op.real("high", 1) - offset;
  Value* y =
      formats::random(builder, distribution, drawn_type(op, default_type), sizes, seed_of(op));
  if (scale != 1) y = formats::with_number(builder, BinaryFunction::kMultiply, y, scale);
  return offset == 0 ? y : formats::with_number(builder, BinaryFunction::kAdd, y, offset);
}

template <Distribution Kind>
Results draw_shape(Operator& op) {
  return draw(op, Kind, ops::integers(op.builder(), op.integers("shape")), DType::kFloat32);
}

template <Distribution Kind>
Results draw_like(Operator& op) {
  return draw(op, Kind, sizes_of_input(op), op.encoded_input(0)->dtype());
}

Results bernoulli(Operator& op) {
  Builder& builder = op.builder();
  Value* chance = op.input(0);
  Value* draws = formats::random(builder, Distribution::kUniform, DType::kFloat64,
                                 sizes_of_input(op), seed_of(op));
  Value* is_hit = formats::compare(builder, formats::Relation::kLess, draws,
                                   formats::cast(builder, chance, DType::kFloat64));
  return formats::cast(builder, is_hit, drawn_type(op, chance->dtype()));
}

Results multinomial(Operator& op) {
  Builder& builder = op.builder();
  Value* count = ops::integers(builder, {op.integer("sample_size", 1)});
  Value* classes = formats::multinomial(builder, op.input(0), count, seed_of(op));
  return formats::cast(builder, classes, drawn_type(op, DType::kInt32));
}

constexpr Rule kRules[] = {
    {"Bernoulli", bernoulli},
    {"Multinomial", multinomial},
    {"RandomNormal", draw_shape<Distribution::kNormal>},
    {"RandomNormalLike", draw_like<Distribution::kNormal>},
    {"RandomUniform", draw_shape<Distribution::kUniform>},
    {"RandomUniformLike", draw_like<Distribution::kUniform>},
};

}  // namespace

std::span<const Rule> random_rules() { return kRules; }

}  // namespace sanderling::onnx
