/// The questions that rules ask about a value. Each takes null, and then finds nothing.
#pragma once

#include <optional>

#include "graph/rewrite.h"
#include "ops/elementwise.h"
#include "ops/epilogue.h"

namespace sanderling::passes {

/// A node and its attributes, or nothing.
template <typename Attributes>
struct Match {
  const Node* node = nullptr;
  const Attributes* attributes = nullptr;

  explicit operator bool() const { return attributes != nullptr; }
  const Attributes* operator->() const { return attributes; }
  Value* input(std::size_t index = 0) const { return attributes ? node->input(index) : nullptr; }
};

template <typename Attributes>
Match<Attributes> made_by(const Value* value) {
  if (!value || !value->producer) return {};
  return {value->producer, value->producer->op.as<Attributes>()};
}

template <typename... Attributes>
bool is_any(const Node& node) {
  return (node.op.as<Attributes>() || ...);
}

/// The value if it has one use, or else null. Being an output of the graph is a use.
inline Value* sole_use(Value* value) { return value && value->uses == 1 ? value : nullptr; }

Match<ops::Unary> made_by(ops::Unary::Function function, const Value* value);
Match<ops::Binary> made_by(ops::Binary::Function function, const Value* value);

/// The first thing that `find(a, b)` finds, with the operands of a Binary in either order.
template <typename Find>
Value* either_order(const Match<ops::Binary>& binary, const Find& find) {
  if (!binary) return nullptr;
  Value* found = find(binary.input(0), binary.input(1));
  return found ? found : find(binary.input(1), binary.input(0));
}

/// The real value of a constant with one element.
std::optional<double> scalar_value(const Value* value);
/// The elements of a short list of integers, if they are constant.
std::optional<Integers> constant_list(const Value* value);

/// Whether it is quantised along an axis or in blocks, which ties it to its shape.
bool has_many_scales(const Value* value);
/// Whether it is 8-bit with one scale, and float32 arithmetic with that scale stays far from
/// overflow and underflow. Quantising the real value of such an element gives it back.
bool is_ordinary_8_bit(const Encoding& encoding);

/// The Conv or MatMul that makes the value, or null.
const Node* product_of(const Value* value);
/// The axis of a Conv's or MatMul's weights along which its output channels lie.
int channel_axis(const Node& product);
/// Whether each output channel of these weights for the product has one scale at most.
bool has_whole_channels(const Node& product, const Value* weights);
const ops::Epilogue& epilogue_of(const Node& product);

}  // namespace sanderling::passes
