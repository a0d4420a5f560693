// The state of the ops::Loop is: whether to go on, the index, the carried values, the invariants'
// operands, and the sequences being collected.
#include "formats/loop.h"

#include <algorithm>

#include "formats/logic.h"
#include "formats/passage.h"
#include "formats/refusals.h"
#include "ops/build.h"
#include "ops/control_flow.h"
#include "ops/sequence.h"

namespace sanderling::formats {
namespace {

using LoopBody = std::function<LoopResults(const Iteration&)>;

constexpr int kFirstCarried = 2;

Value* sole_element(Builder& builder, Value* x, DType dtype, std::string_view role) {
  const Type& type = x->type();
  if (!type.has_rank) return builder.add_glue(ops::SoleElement{dtype}, {x});
  require(type.kind == ValueKind::kTensor && type.dtype() == dtype &&
              !provably_differ(product(type.shape), 1),
          "the {} must be one {}, not {}", role, to_string(dtype), to_string(type));
  return type.rank() == 0 ? x : ops::reshape(builder, x, {});
}

/// Whether the iteration `index` takes place. `count` and `condition` may be null.
Value* goes_on(Builder& builder, Value* index, Value* count, Value* condition) {
  if (condition) condition = sole_element(builder, condition, DType::kBool, "condition");
  if (!count) return condition ? condition : ops::scalar(builder, 1, {DType::kBool});
  count = sole_element(builder, count, DType::kInt64, "trip count");
  Value* is_within = compare(builder, Relation::kLess, index, count);
  return condition ? logical_and(builder, is_within, condition) : is_within;
}

/// Returns whether any size was fixed.
bool free_sizes(Type& type) {
  const bool was_fixed = std::ranges::any_of(type.shape, &Dim::is_constant);
  type.shape = unknown_dims(type.shape.size());
  return was_fixed;
}

/// Makes a carried value's type cover `next` too. Returns whether it had to change.
bool widen(Type& type, const Type& next) {
  const bool gains_option = ops::is_optional(next) && !ops::is_optional(type);
  require(ops::optional_of(type).kind == ops::optional_of(next).kind &&
              (!type.has_rank || !next.has_rank || type.dtype() == next.dtype()),
          "the body turns a carried {} into {}", to_string(type), to_string(next));
  if (gains_option) type = ops::optional_of(type);
  // A size that only suits the first iteration may be why the body was deferred.
  if (!next.has_rank && free_sizes(type)) return true;
  const Type before = std::exchange(type, ops::covering_type(type, next));
  return gains_option || before.has_rank != type.has_rank ||
         to_shape(before.shape) != to_shape(type.shape);
}

bool is_empty_sequence(const Value* x) {
  return x->producer && x->producer->op.as<ops::MakeSequence>() && x->producer->inputs.empty();
}

class LoopBuilder {
 public:
  LoopBuilder(Builder& builder, const LoopOperands& operands, const LoopBody& body)
      : builder_(builder),
        operands_(operands),
        body_(body),
        passage_(invariants_and_count(operands)),
        types_(types_of(operands.carried)) {}

  LoopResults run() {
    // After these passes every carried size is left open, so that a long chain of them ends soon.
    constexpr int kCarefulPasses = 3;
    for (int pass = 0;; ++pass) {
      if (pass == kCarefulPasses) free_all_sizes();
      Region region(builder_);
      const std::optional<LoopResults> next = try_body(region.builder);
      if (!next || (pass == 0 && guess_elements(next->carried))) continue;
      if (!widen_all(next->carried)) return finish(region, *next);
    }
  }

 private:
  static Values invariants_and_count(const LoopOperands& operands) {
    Values values = operands.invariants;
    if (operands.count) values.push_back(operands.count);
    return values;
  }

  bool free_all_sizes() { return std::ranges::count_if(types_, free_sizes) > 0; }

  /// Gives nothing if the body failed, but may not with sizes left open.
  std::optional<LoopResults> try_body(Builder& inner) {
    inner.input({{DType::kBool}, {}});
    Iteration iteration{inner, inner.input({{DType::kInt64}, {}}), {}, {}};
    for (const Type& type : types_) iteration.carried.push_back(inner.input(type));
    iteration.invariants = passage_.enter(inner);
    Value* count = operands_.count ? iteration.invariants.back() : nullptr;
    iteration.invariants.resize(operands_.invariants.size());
    Value* next_index = ops::binary(inner, ops::Binary::Function::kAdd, iteration.index,
                                    ops::scalar(inner, 1, {DType::kInt64}));
    try {
      LoopResults next = body_(iteration);
      inner.output(goes_on(inner, next_index, count, next.condition));
      inner.output(next_index);
      return next;
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kInvalidModel || !free_all_sizes()) throw;
      return std::nullopt;
    }
  }

  /// A sequence that starts empty can have the type of what the body adds to it, if that then
  /// holds.
  bool guess_elements(const Values& next) {
    bool has_guessed = false;
    for (std::size_t i = 0; i < types_.size(); ++i) {
      const Node* maker = next[i]->producer;
      if (!is_empty_sequence(operands_.carried[i]) || !maker ||
          !maker->op.as<ops::SequenceInsert>())
        continue;
      types_[i] = ops::sequence_of(maker->input(1)->type());
      has_guessed = true;
    }
    return has_guessed;
  }

  bool widen_all(const Values& next) {
    bool has_changed = false;
    for (std::size_t i = 0; i < types_.size(); ++i)
      has_changed |= widen(types_[i], next[i]->type());
    return has_changed;
  }

  Value* as_carried(Builder& builder, Value* x, std::size_t index) const {
    return ops::is_optional(types_[index]) ? as_optional(builder, x) : x;
  }

  LoopResults finish(Region& body, const LoopResults& next) {
    Builder& inner = body.builder;
    Value* zero = ops::scalar(builder_, 0, {DType::kInt64});
    Values state = {goes_on(builder_, zero, operands_.count, operands_.condition), zero};
    for (std::size_t i = 0; i < types_.size(); ++i) {
      state.push_back(as_carried(builder_, operands_.carried[i], i));
      inner.output(as_carried(inner, next.carried[i], i));
    }
    for (Value* operand : passage_.operands()) {
      inner.output(body.graph->inputs[state.size()]);
      state.push_back(operand);
    }
    for (Value* item : next.collected) {
      state.push_back(builder_.add(ops::MakeSequence{item->type()}, {}));
      inner.output(
          inner.add_glue(ops::SequenceInsert{}, {inner.input(state.back()->type()), item}));
    }
    Region condition(builder_);
    for (const Value* input : body.graph->inputs) condition.builder.input(input->type());
    condition.builder.output(condition.graph->inputs[0]);

    const Values last =
        builder_.add_node(ops::Loop{}, std::move(state), {condition.graph, body.graph});
    LoopResults results{{}, Values(last.end() - std::ssize(next.collected), last.end())};
    for (std::size_t i = 0; i < types_.size(); ++i) {
      Value* x = last[kFirstCarried + i];
      results.carried.push_back(
          ops::is_optional(next.carried[i]->type()) ? x : content_of(builder_, x));
    }
    return results;
  }

  Builder& builder_;
  const LoopOperands& operands_;
  const LoopBody& body_;
  Passage passage_;
  std::vector<Type> types_;  // Of the carried values.
};

}  // namespace

Value* as_optional(Builder& builder, Value* x) {
  return ops::is_optional(x->type()) ? x : builder.add(ops::MakeOptional{}, {x});
}

Value* content_of(Builder& builder, Value* x) {
  if (!ops::is_optional(x->type())) return x;
  const Node* maker = x->producer;
  if (maker && maker->op.as<ops::MakeOptional>() && maker->input(0)) return maker->input(0);
  return builder.add(ops::OptionalContent{}, {x});
}

LoopResults add_loop(Builder& builder, const LoopOperands& operands, const LoopBody& body) {
  return LoopBuilder(builder, operands, body).run();
}

std::vector<Type> types_of(std::span<Value* const> values) {
  std::vector<Type> types;
  for (const Value* value : values) types.push_back(value->type());
  return types;
}

}  // namespace sanderling::formats
