#include "ops/logic.h"

#include <compare>
#include <string>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/contents.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

using Relation = Compare::Relation;

bool holds(Relation relation, std::partial_ordering order) {
  switch (relation) {
    case Relation::kEqual: return std::is_eq(order);
    case Relation::kNotEqual: return std::is_neq(order);
    case Relation::kLess: return std::is_lt(order);
    case Relation::kLessOrEqual: return std::is_lteq(order);
    case Relation::kGreater: return std::is_gt(order);
    case Relation::kGreaterOrEqual: return std::is_gteq(order);
  }
  return false;
}

/// 1 or 0 if every order that the two can be in gives that answer, or else unknown.
Dim compare_sizes(Relation relation, const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return holds(relation, a.value() <=> b.value());
  if (is_sentinel(a) || is_sentinel(b)) return Dim::unknown();
  std::array<bool, 2> is_possible = {false, false};
  const auto allow = [&](std::partial_ordering order) {
    is_possible[holds(relation, order)] = true;
  };
  if (!(a - b).is_non_negative()) allow(std::partial_ordering::less);
  if (!(b - a).is_non_negative()) allow(std::partial_ordering::greater);
  if (!(a - b - 1).is_non_negative() && !(b - a - 1).is_non_negative()) {
    allow(std::partial_ordering::equivalent);
  }
  return is_possible[0] && is_possible[1] ? Dim::unknown() : Dim(is_possible[1]);
}

StridedWalk walk_operand(EvalContext& context, int index) {
  return StridedWalk::broadcasting(context.input(index).shape(), context.output().shape());
}

/// `order` compares the elements at two positions.
template <typename Order>
void compare_each(EvalContext& context, Relation relation, const Order& order) {
  StridedWalk a = walk_operand(context, 0);
  StridedWalk b = walk_operand(context, 1);
  for (bool& y : context.output().mutable_values<bool>()) {
    y = holds(relation, order(a.next(), b.next()));
    context.poll();
  }
}

/// `copy` takes an operand, a position in it, and a position in the output.
template <typename Copy>
void select_each(EvalContext& context, const Copy& copy) {
  const std::span<const std::byte> condition = context.input(0).bytes();
  std::array walks = {walk_operand(context, 0), walk_operand(context, 1), walk_operand(context, 2)};
  const std::int64_t count = std::ssize(context.output());
  for (std::int64_t i = 0; i < count; ++i) {
    const std::array positions = {walks[0].next(), walks[1].next(), walks[2].next()};
    const int chosen = condition[positions[0]] != std::byte{0} ? 1 : 2;
    copy(context.input(chosen), positions[chosen], i);
    context.poll();
  }
}

template <std::size_t Size>
void select_bytes(EvalContext& context) {
  std::byte* y = context.output().mutable_bytes().data();
  select_each(context, [y](const Tensor& x, std::int64_t from, std::int64_t to) {
    std::memcpy(y + to * Size, x.bytes().data() + from * Size, Size);
  });
}

std::optional<Dims> select_contents(const InferContext& context, const Dims& shape) {
  std::optional<Dims> contents = broadcast_contents(context.fact(0), shape);
  if (!contents) return std::nullopt;
  const auto a = broadcast_contents(context.fact(1), shape);
  const auto b = broadcast_contents(context.fact(2), shape);
  for (std::size_t i = 0; i < contents->size(); ++i) {
    Dim& element = (*contents)[i];
    const std::optional<Dims>& chosen = element == 0 ? b : a;
    element = element.is_constant() && chosen ? (*chosen)[i] : Dim::unknown();
  }
  return contents;
}

}  // namespace

void Compare::infer(InferContext& context) const {
  const Type& a = context.input(0);
  const Type& b = context.input(1);
  context.require(
      a.is_quantized() == b.is_quantized() && (a.is_quantized() || a.dtype() == b.dtype()),
      "the operands' types differ");
  const bool needs_order = relation != Relation::kEqual && relation != Relation::kNotEqual;
  context.require(a.dtype() != DType::kString || !needs_order, "strings have no order");
  Dims shape = broadcast_shapes(context, a.shape, b.shape);
  std::optional<Dims> contents = broadcast_contents(context.fact(0), shape);
  const std::optional<Dims> others = broadcast_contents(context.fact(1), shape);
  if (!others) contents.reset();
  for (std::size_t i = 0; contents && i < contents->size(); ++i) {
    (*contents)[i] = compare_sizes(relation, (*contents)[i], (*others)[i]);
  }
  context.add_output({{DType::kBool}, std::move(shape)}, std::move(contents));
}

void Compare::reference(EvalContext& context) const {
  const Encoding& encoding = context.encoding(0);
  if (encoding.dtype == DType::kString) {
    const auto a = context.input(0).values<std::string>();
    const auto b = context.input(1).values<std::string>();
    return compare_each(context, relation, [&](auto i, auto j) { return a[i] <=> b[j]; });
  }
  const Reader a = context.reader(0);
  const Reader b = context.reader(1);
  const bool is_real = is_float(encoding.dtype) || encoding.quantization;
  compare_each(context, relation, [&](auto i, auto j) -> std::partial_ordering {
    if (is_real) return a.real(i) <=> b.real(j);
    if (encoding.dtype != DType::kUInt64) return a.integer(i) <=> b.integer(j);
    return static_cast<std::uint64_t>(a.integer(i)) <=> static_cast<std::uint64_t>(b.integer(j));
  });
}

void Select::infer(InferContext& context) const {
  const Type& condition = context.input(0);
  const Encoding& encoding = context.movable_encoding(1);
  context.require(condition.dtype() == DType::kBool, "the condition must hold booleans");
  context.require(context.input(2).encoding == encoding, "the choices' types differ");
  Dims shape = broadcast_shapes(context, context.input(1).shape, context.input(2).shape);
  shape = broadcast_shapes(context, condition.shape, shape);
  std::optional<Dims> contents = select_contents(context, shape);
  context.add_output({encoding, std::move(shape)}, std::move(contents));
}

void Select::reference(EvalContext& context) const {
  Tensor& y = context.output();
  if (y.dtype() != DType::kString && element_size(y.dtype()) == 4) return select_bytes<4>(context);
  select_each(context, [&y](const Tensor& x, std::int64_t from, std::int64_t to) {
    copy_elements(x, from, y, to, 1);
  });
}

}  // namespace sanderling::ops
