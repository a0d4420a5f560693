// Sequences and optionals. One whose items are known at import is taken apart there.
#include "ops/sequence.h"

#include <algorithm>

#include "formats/logic.h"
#include "formats/onnx/graph_importer.h"
#include "formats/onnx/rules.h"
#include "formats/onnx/subgraph.h"
#include "ops/movement.h"

namespace sanderling::onnx {
namespace {

/// Longer sequences are left to the run, since each change to one would copy its list.
constexpr std::int64_t kMostKnownItems = 256;

Value* sequence_input(Operator& op) {
  Value* x = op.any_input(0);
  require(x->type().kind == ValueKind::kSequence, "input 0 is not a sequence");
  return x;
}

std::optional<Values> known_items(const Value* sequence) {
  const Node* maker = sequence->producer;
  if (!maker || !maker->op.as<ops::MakeSequence>() || std::ssize(maker->inputs) > kMostKnownItems)
    return std::nullopt;
  return maker->inputs;
}

/// A constant position below `end`, or the last such if `position` is null. A wrong one is left to
/// the run, which may never reach it.
std::optional<std::int64_t> known_position(const Value* position, std::int64_t count,
                                           std::int64_t end) {
  if (position && !position->constant()) return std::nullopt;
  const std::int64_t given = position ? formats::constant_integer(position, "position") : end - 1;
  if (given < -count || given >= end) return std::nullopt;
  return given < 0 ? given + count : given;
}

Results sequence_empty(Operator& op) {
  const Type element{
      {to_dtype(op.integer("dtype", 1))}, {}, ValueKind::kTensor, /*has_rank=*/false};
  return op.builder().add(ops::MakeSequence{element}, {});
}

Results sequence_construct(Operator& op) {
  require(op.input_count() > 0, "it has no input");
  return op.builder().add(ops::MakeSequence{}, op.inputs());
}

Results sequence_insert(Operator& op) {
  Value* sequence = sequence_input(op);
  Value* x = op.input(1);
  Value* position = op.optional_input(2);
  if (std::optional<Values> items = known_items(sequence)) {
    if (const auto place = known_position(position, std::ssize(*items), std::ssize(*items) + 1)) {
      items->insert(items->begin() + *place, x);
      return op.builder().add(ops::MakeSequence{}, *items);
    }
  }
  return op.builder().add(ops::SequenceInsert{}, {sequence, x, position});
}

Results sequence_erase(Operator& op) {
  Value* sequence = sequence_input(op);
  Value* position = op.optional_input(1);
  if (std::optional<Values> items = known_items(sequence)) {
    if (const auto place = known_position(position, std::ssize(*items), std::ssize(*items))) {
      items->erase(items->begin() + *place);
      return op.builder().add(ops::MakeSequence{sequence->type()}, *items);
    }
  }
  return op.builder().add(ops::SequenceErase{}, {sequence, position});
}

Results sequence_at(Operator& op) {
  Value* sequence = sequence_input(op);
  Value* position = op.input(1);
  if (const std::optional<Values> items = known_items(sequence)) {
    if (const auto place = known_position(position, std::ssize(*items), std::ssize(*items)))
      return (*items)[*place];
  }
  return op.builder().add(ops::SequenceAt{}, {sequence, position});
}

Value* length_of_sequence(Builder& builder, Value* sequence) {
  const std::optional<Values> items = known_items(sequence);
  if (items) return builder.constant(make_tensor(Integers{std::ssize(*items)}, {}));
  return builder.add(ops::ItemCount{}, {sequence});
}

Results sequence_length(Operator& op) {
  return length_of_sequence(op.builder(), sequence_input(op));
}

/// The length of each piece, if there are a few and they are the same in every run.
std::optional<Integers> known_lengths(const Dim& total, const Value* split) {
  if (split && (!split->constant() || split->constant()->size() > kMostKnownItems))
    return std::nullopt;
  const Integers given = split ? formats::constant_integers(split, "lengths") : Integers{1};
  if (split && split->rank() > 0) {
    require(std::ranges::count(given, -1) == 0, "a piece has length -1");
    return given.empty() ? std::nullopt : std::optional(given);
  }
  require(given[0] > 0, "a piece has length {}", given[0]);
  if (!total.is_constant() || total == 0 || total.value() / given[0] >= kMostKnownItems)
    return std::nullopt;
  Integers lengths(total.value() / given[0], given[0]);
  if (total.value() % given[0] != 0) lengths.push_back(total.value() % given[0]);
  return lengths;
}

Results split_to_sequence(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* split = op.optional_input(1);
  const int axis = op.axis(x->rank(), 0);
  const bool drops_axis = !op.flag("keepdims", true) && !split;
  const std::optional<Integers> lengths = known_lengths(x->shape()[axis], split);
  if (!lengths) return builder.add(ops::SplitToSequence{axis, drops_axis}, {x, split});
  Values pieces = formats::split(builder, x, axis, *lengths);
  if (drops_axis) {
    for (Value*& piece : pieces) piece = ops::squeeze(builder, piece, {axis});
  }
  return builder.add(ops::MakeSequence{}, std::move(pieces));
}

Results concat_from_sequence(Operator& op) {
  Builder& builder = op.builder();
  Value* sequence = sequence_input(op);
  const ops::JoinSequence join{op.integer("axis"), op.flag("new_axis")};
  Values items = known_items(sequence).value_or(Values());
  if (items.empty()) return builder.add(join, {sequence});
  if (join.adds_axis) {
    for (Value*& item : items) item = ops::unsqueeze(builder, item, {join.axis});
  }
  return builder.add(ops::Concat{ops::resolve_axis(join.axis, items[0]->rank())}, items);
}

Results sequence_map(Operator& op) {
  const Subgraph body(op, "body");
  LoopOperands operands{length_of_sequence(op.builder(), sequence_input(op))};
  for (int i = 0; i < op.input_count(); ++i) {
    operands.invariants.push_back(ops::reinterpret(op.builder(), op.any_input(i), nullptr));
  }
  operands.invariants.insert(operands.invariants.end(), body.captures().begin(),
                             body.captures().end());
  const auto map_one = [&](const Iteration& step) {
    Values inputs(step.invariants.begin(), step.invariants.begin() + op.input_count());
    for (Value*& x : inputs) {
      if (x->type().kind == ValueKind::kSequence)
        x = step.builder.add(ops::SequenceAt{}, {x, step.index});
    }
    return LoopResults{
        {}, body.import(step.builder, inputs, std::span(step.invariants).subspan(inputs.size()))};
  };
  return add_loop(op.builder(), operands, map_one).collected;
}

Results optional(Operator& op) {
  if (!op.has_input(0))
    return op.builder().add(ops::MakeOptional{claimed_type(op.type("type"))}, {});
  op.ignore({"type"});
  return op.builder().add(ops::MakeOptional{},
                          {ops::reinterpret(op.builder(), op.any_input(0), nullptr)});
}

Results optional_has_element(Operator& op) {
  Builder& builder = op.builder();
  const auto answer = [&](bool has) { return ops::scalar(builder, has ? 1 : 0, {DType::kBool}); };
  if (!op.has_input(0)) return answer(false);
  Value* x = op.any_input(0);
  if (!ops::is_optional(x->type())) return answer(true);
  if (x->producer && x->producer->op.as<ops::MakeOptional>())
    return answer(!x->producer->inputs.empty());
  return formats::compare_with_number(builder, formats::Relation::kGreater,
                                      builder.add(ops::ItemCount{}, {x}), 0);
}

Results optional_get_element(Operator& op) { return content_of(op.builder(), op.any_input(0)); }

constexpr Rule kRules[] = {
    {"ConcatFromSequence", concat_from_sequence},
    {"Optional", optional},
    {"OptionalGetElement", optional_get_element},
    {"OptionalHasElement", optional_has_element},
    {"SequenceAt", sequence_at},
    {"SequenceConstruct", sequence_construct},
    {"SequenceEmpty", sequence_empty},
    {"SequenceErase", sequence_erase},
    {"SequenceInsert", sequence_insert},
    {"SequenceLength", sequence_length},
    {"SequenceMap", sequence_map},
    {"SplitToSequence", split_to_sequence},
};

}  // namespace

std::span<const Rule> sequence_rules() { return kRules; }

}  // namespace sanderling::onnx
