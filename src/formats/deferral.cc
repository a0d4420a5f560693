#include "formats/deferral.h"

#include <algorithm>
#include <set>

#include "formats/refusals.h"
#include "ops/control_flow.h"
#include "ops/shape.h"

namespace sanderling::formats {
namespace {

/// The operands whose elements `value` is computed from.
std::vector<const Value*> sources_among(const Value* value, std::span<Value* const> operands) {
  std::vector<const Value*> found;
  std::set<const Value*> seen;
  for (std::vector pending = {value}; !pending.empty();) {
    const Value* next = pending.back();
    pending.pop_back();
    if (!next || next->constant() || !seen.insert(next).second) continue;
    if (std::ranges::count(operands, next) > 0) {
      found.push_back(next);
    } else if (next->producer && !next->producer->op.as<ops::ShapeOf>()) {
      pending.insert(pending.end(), next->producer->inputs.begin(), next->producer->inputs.end());
    }
  }
  return found;
}

Value* constant_of(Builder& builder, const Fact& fact) {
  return builder.constant(*fact.data, fact.type.encoding.quantization);
}

/// `known` has a Fact for each value that is a constant, and nothing for those that are operands.
std::shared_ptr<Graph> build_graph(std::span<const std::optional<Fact>> known,
                                   std::span<const Fact> operands, const Remainder& remainder,
                                   const Stop& stop) {
  // Runs read the Model's provenance without a lock, so this graph has its own.
  auto graph = std::make_shared<Graph>(std::make_shared<Provenance>());
  Builder builder(*graph);
  std::vector<Value*> values;
  for (const std::optional<Fact>& constant : known) {
    const Fact& fact = constant ? *constant : operands[graph->inputs.size()];
    Value* input = constant ? nullptr : builder.input(fact.type);
    values.push_back(fact.data ? constant_of(builder, fact) : input);
  }
  for (Value* output : remainder(builder, values, stop)) builder.output(output);
  return graph;
}

}  // namespace

const Tensor& constant_data(const Value* x, std::string_view role) {
  if (!x->constant()) throw NeedsRunTime(fmt::format("{} computed during a run", role), x);
  return *x->constant();
}

std::vector<const Value*> operands_to_reveal(const NeedsRunTime& need,
                                             std::span<Value* const> operands) {
  std::vector<const Value*> revealed = sources_among(need.elements(), operands);
  std::erase_if(revealed, [](const Value* x) { return x->type().kind != ValueKind::kTensor; });
  const bool has_open_shape = std::ranges::any_of(operands, [](const Value* x) {
    return x && x->type().kind == ValueKind::kTensor &&
           !(x->type().has_rank && all_constant(x->shape()));
  });
  support(has_open_shape || !revealed.empty(), "{}", need.what());
  return revealed;
}

std::vector<Value*> defer(Builder& builder, const std::vector<Value*>& values,
                          std::span<const Value* const> revealed, std::vector<Type> results,
                          Remainder remainder) {
  ops::Deferred deferred{.results = std::move(results)};
  std::vector<std::optional<Fact>> known;
  std::vector<Value*> operands;
  for (Value* value : values) {
    known.push_back(value->constant() ? std::optional(value->fact) : std::nullopt);
    if (value->constant()) continue;
    operands.push_back(value);
    deferred.revealed.push_back(std::ranges::count(revealed, value) > 0);
  }
  deferred.build = [known = std::move(known), remainder = std::move(remainder)](
                       std::span<const Fact> facts, const Stop& stop) {
    return build_graph(known, facts, remainder, stop);
  };
  return builder.add_node(std::move(deferred), std::move(operands));
}

}  // namespace sanderling::formats
