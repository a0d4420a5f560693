#include "formats/passage.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/shape.h"

namespace sanderling::formats {
namespace {

bool only_recodes(const Op& op) {
  return op.relabeling() || op.as<ops::Reshape>() || op.as<ops::Cast>() || op.as<ops::Quantize>() ||
         op.as<ops::Dequantize>() || op.as<ops::Reinterpret>();
}

bool is_weights(const Value* x) {
  constexpr int kLongestChain = 8;
  const auto is_constant = [](const Value* operand) { return !operand || operand->constant(); };
  for (int step = 0; step < kLongestChain && !x->constant(); ++step) {
    const Node* node = x->producer;
    if (!node || !only_recodes(node->op)) return false;
    if (!std::all_of(node->inputs.begin() + 1, node->inputs.end(), is_constant)) return false;
    x = node->input(0);
  }
  return x->constant() != nullptr;
}

Value* copy_weights(Builder& builder, const Value* x) {
  if (x->constant()) return builder.constant(*x->constant(), x->encoding().quantization);
  std::vector<Value*> inputs = x->producer->inputs;
  for (Value*& input : inputs) input = input ? copy_weights(builder, input) : nullptr;
  return builder.add_glue(x->producer->op, std::move(inputs), x->producer->result);
}

}  // namespace

Passage::Passage(std::span<Value* const> values, std::span<const Value* const> forced)
    : weights_(std::make_shared<Graph>(nullptr)) {
  Builder builder(*weights_);
  const std::set<const Value*> is_forced(forced.begin(), forced.end());
  std::unordered_map<const Value*, std::size_t> places;
  for (Value* value : values) {
    if (value->constant() || (is_weights(value) && !is_forced.contains(value))) {
      routes_.push_back({.weights = copy_weights(builder, value)});
      continue;
    }
    const auto [place, is_new] = places.emplace(value, operands_.size());
    if (is_new) operands_.push_back(value);
    routes_.push_back({.operand = place->second});
  }
}

std::vector<Value*> Passage::enter(Builder& inner) const {
  std::vector<Value*> inputs;
  for (const Value* operand : operands_) inputs.push_back(inner.input(operand->type()));
  return enter(inner, inputs);
}

std::vector<Value*> Passage::enter(Builder& inner, std::span<Value* const> inputs) const {
  std::vector<Value*> values;
  for (const Route& route : routes_) {
    values.push_back(route.weights ? copy_weights(inner, route.weights) : inputs[route.operand]);
  }
  return values;
}

}  // namespace sanderling::formats
