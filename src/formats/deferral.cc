#include "formats/deferral.h"

#include <algorithm>
#include <set>

#include "formats/passage.h"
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

std::shared_ptr<Graph> build_graph(const Passage& passage, std::span<const Fact> operands,
                                   const Remainder& remainder, const Stop& stop) {
  // Runs read the Model's provenance without a lock, so this graph has its own.
  auto graph = std::make_shared<Graph>(std::make_shared<Provenance>());
  Builder builder(*graph);
  std::vector<Value*> inputs;
  for (const Fact& fact : operands) {
    Value* input = builder.input(fact.type);
    inputs.push_back(fact.data ? builder.constant(*fact.data, fact.type.encoding.quantization)
                               : input);
  }
  try {
    for (Value* output : remainder(builder, passage.enter(builder, inputs), stop))
      builder.output(output);
  } catch (const Error& error) {
    // It may well be valid for other operands.
    if (error.code() != ErrorCode::kInvalidModel) throw;
    fail(ErrorCode::kWrongShape, "{}", error.what());
  }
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
  const Passage passage(values, revealed);
  const std::set<const Value*> is_revealed(revealed.begin(), revealed.end());
  for (const Value* operand : passage.operands())
    deferred.revealed.push_back(is_revealed.contains(operand));
  deferred.build = [passage, remainder = std::move(remainder)](std::span<const Fact> facts,
                                                               const Stop& stop) {
    return build_graph(passage, facts, remainder, stop);
  };
  return builder.add_node(std::move(deferred), passage.operands());
}

}  // namespace sanderling::formats
