// Importers wrap each channels-first operator in a pair of transposes. The one after it sinks
// through the operators that work in any layout, until it meets the one before the next.
#include <algorithm>
#include <ranges>
#include <span>
#include <unordered_set>

#include "ops/build.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "passes/identities.h"
#include "passes/match.h"
#include "passes/passes.h"
#include "passes/regroup.h"
#include "passes/shapes.h"
#include "passes/widening.h"

namespace sanderling::passes {
namespace {

using namespace ops;

/// The leading operands whose layout the node's result follows. None if it needs a fixed layout.
std::span<Value* const> followed_operands(const Node& node) {
  if (is_any<Binary, Concat>(node)) return node.inputs;
  const bool follows_first = is_any<Unary, Cast, Quantize, Dequantize, Reinterpret, FlipSign, Pad,
                                    Slice, Gather, Reduce, Softmax, Resize, Reshape>(node);
  return std::span(node.inputs).first(follows_first ? 1 : 0);
}

using ValueSet = std::unordered_set<const Value*>;

/// Finds the values from which a sinking transpose could reach another.
void find_meeting_paths(const Graph& graph, ValueSet& paths) {
  for (const Node& node : std::views::reverse(graph.nodes)) {
    for (const auto& region : node.regions) find_meeting_paths(*region, paths);
    if (node.op.as<Transpose>()) paths.insert(node.input(0));
    for (const Value* operand : followed_operands(node)) {
      if (paths.contains(node.output())) paths.insert(operand);
    }
  }
}

/// Whether it moves the last axis to the second place. Such a transpose sinks even if it will meet
/// no other, since fusion and the kernels want channels last.
bool puts_channels_first(Permutation permutation) {
  if (permutation.size() < 3) return false;
  std::rotate(permutation.begin() + 1, permutation.begin() + 2, permutation.end());
  return is_identity(permutation);
}

bool is_fixed(const Value* value) { return value->constant() || narrow_constant(value); }

/// A transpose that is not yet in the graph.
struct Transposed {
  Value* x;
  Permutation permutation;

  /// `value` transposed, merged with the transpose that made it if there is one.
  static Transposed of(Value* value, const Permutation& permutation) {
    const auto first = made_by<Transpose>(value);
    if (!first) return {value, permutation};
    return {first.input(), permute(first->permutation, permutation)};
  }

  bool is_free() const { return moves_nothing(x->shape(), permutation); }
  Dims shape() const { return permute(x->shape(), permutation); }
};

Value* merge_transposes(Rewriter& rewriter, const Node& node) {
  const auto* second = node.op.as<Transpose>();
  if (!second || !made_by<Transpose>(node.input(0))) return nullptr;
  const Transposed both = Transposed::of(node.input(0), second->permutation);
  return rewriter.add(Transpose{both.permutation}, {both.x});
}

/// A transpose that moves no element is a reshape, which costs nothing.
Value* reshape_in_place(Rewriter& rewriter, const Node& node) {
  const auto* transpose = node.op.as<Transpose>();
  if (!transpose || has_many_scales(node.output())) return nullptr;
  if (!moves_nothing(node.input(0)->shape(), transpose->permutation)) return nullptr;
  return reshape_to(rewriter, node.input(0), node.output()->shape());
}

Value* read_shape_before_transpose(Rewriter& rewriter, const Node& node) {
  const auto* shape_of = node.op.as<ShapeOf>();
  const auto transpose = made_by<Transpose>(node.input(0));
  if (!shape_of || !transpose || node.inputs.size() != 1) return nullptr;
  const Dims symbols = permute(axis_sizes(transpose.input()), transpose->permutation);
  ShapeOf moved = *shape_of;
  for (Dim& expression : moved.expressions) expression = expression.substitute(symbols);
  return rewriter.add(std::move(moved), {transpose.input()});
}

/// Adds the transpose again, after the node that it sank through.
Value* resurface(Rewriter& rewriter, const Node& transpose, Permutation permutation, Value* y) {
  Node copy = transpose;
  copy.op = Transpose{std::move(permutation)};
  copy.inputs = {y};
  return rewriter.add_copy(std::move(copy));
}

Value* sink_through_reshape(Rewriter& rewriter, const Node& node, bool may_meet) {
  const auto transpose = made_by<Transpose>(node.input(0));
  if (!transpose || is_fixed(transpose.input())) return nullptr;
  Value* x = transpose.input();
  const Dims& shape = node.output()->shape();
  if (moves_nothing(x->shape(), transpose->permutation)) return reshape_to(rewriter, x, shape);
  if (!may_meet && !puts_channels_first(transpose->permutation)) return nullptr;

  const auto plan = regroup(x->shape(), transpose->permutation, shape);
  if (!plan || moves_nothing(plan->shape, plan->outer)) return nullptr;
  if (moves_nothing(x->shape(), plan->inner)) {
    Value* y = reshape_to(rewriter, x, plan->shape);
    return y ? resurface(rewriter, *transpose.node, plan->outer, y) : nullptr;
  }
  if (!may_meet || !sole_use(node.input(0))) return nullptr;
  Value* shuffled = resurface(rewriter, *transpose.node, plan->inner, x);
  Value* y = reshape_to(rewriter, shuffled, plan->shape);
  return y ? change_layout(rewriter, y, plan->outer) : nullptr;
}

/// The operand's transpose that should sink. One that moves elements goes before one that does not.
Match<Transpose> choose_transpose(const Node& node) {
  Match<Transpose> chosen;
  for (const Value* operand : followed_operands(node)) {
    if (has_many_scales(operand)) return {};
    const auto transpose = made_by<Transpose>(operand);
    if (!transpose || is_fixed(transpose.input())) continue;
    if (node.op.as<Binary>() && operand->rank() != node.output()->rank()) continue;
    if (!chosen || moves_nothing(chosen.input()->shape(), chosen->permutation)) chosen = transpose;
  }
  return has_many_scales(node.output()) ? Match<Transpose>{} : chosen;
}

/// Transposes the followed operands of `node` by `undo`. Fails if a run would then do more
/// transposing, unless the transpose that sinks may still meet another and make up for it.
bool undo_on_operands(Rewriter& rewriter, Node& node, const Permutation& undo, bool may_meet) {
  int added = 0;
  int removed = 0;
  for (Value*& operand : std::span(node.inputs).first(followed_operands(node).size())) {
    const bool fixed = is_fixed(operand);
    const auto own = made_by<Transpose>(operand);
    if (!own && product(operand->shape()) == 1 && node.op.as<Binary>()) continue;
    Dims broadcast = operand->shape();
    broadcast.insert(broadcast.begin(), undo.size() - broadcast.size(), 1);
    const Transposed undone = Transposed::of(reshape_to(rewriter, operand, broadcast), undo);
    if (undone.is_free()) {
      operand = reshape_to(rewriter, undone.x, undone.shape());
      if (own && !moves_nothing(own.input()->shape(), own->permutation)) ++removed;
    } else {
      operand = change_layout(rewriter, undone.x, undone.permutation);
      if (!fixed) ++added;
    }
  }
  return added <= (may_meet ? removed : 0);
}

/// The permutation that is left when the reduced axes are dropped.
Permutation without_reduced(const Permutation& permutation, const std::vector<bool>& reduced) {
  Permutation kept;
  for (std::size_t axis = 0; axis < permutation.size(); ++axis) {
    if (!reduced[axis]) kept.push_back(permutation[axis]);
  }
  Permutation renumbered;
  for (const int axis : kept) {
    const auto before = std::ranges::count_if(kept, [&](int other) { return other < axis; });
    renumbered.push_back(static_cast<int>(before));
  }
  return renumbered;
}

/// Restates the node's axes for operands that are not yet transposed by `permutation`. Gives the
/// transpose that its result then needs, or nothing if the node cannot be restated.
std::optional<Permutation> restate_axes(Rewriter& rewriter, Node& node,
                                        const Permutation& permutation) {
  const int rank = static_cast<int>(permutation.size());
  const auto list = [&](const Permutation& axes) {
    return integers(rewriter, {axes.begin(), axes.end()});
  };
  const auto renumber = [&](Value*& axes) {
    axes = rewriter.add_glue(Gather{0}, {list(permutation), axes});
  };
  const auto reorder = [&](Value*& values, const Permutation& order) {
    if (values->shape() != Dims{std::ssize(order)}) return false;
    values = rewriter.add_glue(Gather{0}, {values, list(order)});
    return true;
  };
  Permutation order = inverse(permutation);
  if (const auto* concat = node.op.as<Concat>()) {
    node.op = Concat{permutation[concat->axis]};
  } else if (const auto* softmax = node.op.as<Softmax>()) {
    node.op = Softmax{permutation[softmax->axis], softmax->beta};
  } else if (const auto* gather = node.op.as<Gather>()) {
    if (node.input(1)->rank() != 1) return std::nullopt;
    node.op = Gather{permutation[gather->axis], gather->bounds};
  } else if (node.op.as<Slice>()) {
    if (!constant_list(node.input(3))) return std::nullopt;
    renumber(node.inputs[3]);
  } else if (node.op.as<Resize>()) {
    if (!reorder(node.inputs[node.input(1) ? 1 : 2], order)) return std::nullopt;
  } else if (node.op.as<Pad>()) {
    for (int axis = 0; axis < rank; ++axis) order.push_back(rank + order[axis]);
    if (!reorder(node.inputs[1], order)) return std::nullopt;
  } else if (const auto* reduce = node.op.as<Reduce>()) {
    const std::optional<Integers> axes = constant_list(node.input(1));
    if (!axes) return std::nullopt;
    renumber(node.inputs[1]);
    if (!reduce->keep_dims) return without_reduced(permutation, Reduce::reduced_axes(*axes, rank));
  }
  return permutation;
}

/// op(transpose(x), ...) = transpose(op(x, ...)), with op's axes restated.
Value* sink_through_operator(Rewriter& rewriter, const Node& node, bool may_meet) {
  const Match<Transpose> transpose = choose_transpose(node);
  if (!transpose) return nullptr;
  const Permutation& permutation = transpose->permutation;
  const auto* softmax = node.op.as<Softmax>();
  const bool has_dense_rows = softmax && softmax->axis == node.output()->rank() - 1;
  if (!may_meet && (has_dense_rows || !puts_channels_first(permutation))) return nullptr;

  Node moved = node;
  if (!undo_on_operands(rewriter, moved, inverse(permutation), may_meet)) return nullptr;
  const std::optional<Permutation> outer = restate_axes(rewriter, moved, permutation);
  if (!outer) return nullptr;
  return resurface(rewriter, *transpose.node, *outer, rewriter.add_copy(std::move(moved)));
}

}  // namespace

void cancel_transposes(Graph& graph, const Stop& stop) {
  ValueSet meeting_paths;
  find_meeting_paths(graph, meeting_paths);
  const auto sink = [&](Rewriter& rewriter, const Node& node) {
    const bool may_meet = meeting_paths.contains(node.output());
    return node.op.as<Reshape>() ? sink_through_reshape(rewriter, node, may_meet)
                                 : sink_through_operator(rewriter, node, may_meet);
  };
  rewrite(graph, {remove_identity, merge_transposes, read_shape_before_transpose, sink}, stop);
  rewrite(graph, {reshape_in_place}, stop);
}

}  // namespace sanderling::passes
