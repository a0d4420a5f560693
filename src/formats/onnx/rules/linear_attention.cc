#include "ops/linear_attention.h"

#include <cmath>

#include "formats/attention.h"
#include "formats/onnx/rules.h"
#include "ops/movement.h"

namespace sanderling::onnx {
namespace {

constexpr int kHeadAxis = 2;

Value* float32_input(Operator& op, int index) {
  return formats::cast(op.builder(), op.input(index), DType::kFloat32);
}

/// Broadcasts x to the first `rank` axes of the keys.
Value* like_keys(Builder& builder, Value* x, Value* keys, int rank) {
  Dims sizes = ops::axis_sizes(keys);
  sizes.resize(rank);
  return builder.add(ops::Expand{}, {x, ops::sizes(builder, keys, sizes)});
}

void check_update_rule(Operator& op) {
  using Needs = std::pair<bool, bool>;  // A decay, and rates.
  const auto needs = op.choice<Needs>("update_rule", {{"gated_delta", {true, true}},
                                                      {"linear", {false, false}},
                                                      {"gated", {true, false}},
                                                      {"delta", {false, true}}});
  require(needs == Needs(op.has_input(4), op.has_input(5)),
          "the decay and beta inputs do not suit the update rule");
}

Value* first_state(Operator& op, Value* keys, Value* values) {
  if (op.has_input(3)) return float32_input(op, 3);
  Builder& builder = op.builder();
  const Dims sizes = ops::axis_sizes(keys);
  Value* shape = ops::sizes(
      builder, keys, {sizes[0], sizes[2], sizes[3], formats::fixed_size(values, 3, "values")});
  return builder.add(ops::Expand{}, {ops::scalar(builder, 0, {}), shape});
}

Results linear_attention(Operator& op) {
  Builder& builder = op.builder();
  op.ignore({"chunk_size"});
  check_update_rule(op);
  const auto unpacked = [&](int index, std::int64_t count) {
    return formats::unpack_heads(builder, float32_input(op, index), count);
  };
  const std::int64_t value_heads = op.integer("v_num_heads", 0);
  const std::int64_t heads = value_heads != 0 ? value_heads : op.integer("kv_num_heads");
  Value* queries = unpacked(0, op.integer("q_num_heads"));
  Value* keys = unpacked(1, op.integer("kv_num_heads"));
  Value* values = unpacked(2, heads);
  if (value_heads != 0) {
    queries = formats::repeat_heads(builder, queries, heads, kHeadAxis);
    keys = formats::repeat_heads(builder, keys, heads, kHeadAxis);
  }
  std::vector<Value*> operands = {queries, keys,   values, first_state(op, keys, values),
                                  nullptr, nullptr};
  if (op.has_input(4)) {
    operands[4] = like_keys(
        builder, formats::unary(builder, UnaryFunction::kExp, unpacked(4, heads)), keys, 4);
  }
  if (op.has_input(5)) operands[5] = like_keys(builder, float32_input(op, 5), keys, 3);
  std::vector<Value*> results =
      builder.add_node(ops::LinearAttention{.keep_states = op.uses_output(2)}, operands);

  double scale = op.real("scale", 0);
  if (scale == 0) scale = 1 / std::sqrt(static_cast<double>(formats::fixed_size(keys, 3, "keys")));
  Value* y = formats::with_number(builder, BinaryFunction::kMultiply, results[0], scale);
  const Dims sizes = ops::axis_sizes(y);
  results[0] = ops::reshape(builder, y, {sizes[0], sizes[1], sizes[2] * sizes[3]});
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Value* like = op.input(i > 0 && op.has_input(3) ? 3 : 0);
    results[i] = formats::cast(builder, results[i], like->dtype());
  }
  return results;
}

constexpr Rule kRules[] = {
    {"LinearAttention", linear_attention},
};

}  // namespace

std::span<const Rule> linear_attention_rules() { return kRules; }

}  // namespace sanderling::onnx
