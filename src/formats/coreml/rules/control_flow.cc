// Branches, loops and state.
#include "ops/control_flow.h"
#include <array>
#include "formats/coreml/rules.h"
#include "formats/loop.h"
#include "formats/passage.h"
#include "graph/elements.h"
#include "ops/state.h"

namespace sanderling::coreml {
namespace {

/// The two blocks of a cond or a while_loop.
class BlockPair {
 public:
  BlockPair(Operator& op, std::array<std::string_view, 2> roles) : op_(op), roles_(roles) {
    const std::vector<Block>& blocks = op.operation().blocks;
    require(blocks.size() == 2, "it has {} blocks, not 2", blocks.size());
    for (const Block& block : blocks) {
      for (const std::string& name : block.captures) captures_.push_back(op.scope().find(name));
    }
  }

  /// What both read from outside, as values of the operation's graph.
  const Values& captures() const { return captures_; }

  /// Adds a block with `builder`, to whose graph the given values belong, and returns its outputs.
  Values import(int side, Builder& builder, const Values& inputs, const Values& captures) const {
    const std::vector<Block>& blocks = op_.operation().blocks;
    const Block& block = blocks[side];
    BlockImporter::Place place = op_.scope().place();
    place.path += fmt::format("/{}/{}", op_.operation().name, roles_[side]);
    place.checks_shapes = false;
    BlockImporter importer(place, block, builder, op_.scope().stop());
    require(block.inputs.size() == inputs.size(), "its block takes {} inputs, not {}",
            block.inputs.size(), inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) importer.bind(block.inputs[i].name, inputs[i]);
    const std::size_t first = side == 0 ? 0 : blocks[0].captures.size();
    for (std::size_t i = 0; i < block.captures.size(); ++i)
      importer.bind(block.captures[i], captures[first + i]);
    return importer.run();
  }

 private:
  Operator& op_;
  std::array<std::string_view, 2> roles_;
  Values captures_;
};

/// Nothing unless the condition is a constant.
std::optional<bool> known_truth(const Value* condition) {
  const bool is_one_bool =
      condition->dtype() == DType::kBool && !provably_differ(product(condition->shape()), 1);
  require(is_one_bool, "the condition must be one bool, not {}", to_string(condition->type()));
  if (!condition->constant()) return std::nullopt;
  return Reader(*condition->constant()).integer(0) != 0;
}

Results cond(Operator& op) {
  Builder& builder = op.builder();
  const BlockPair branches(op, {"true", "false"});
  Value* condition = formats::cast(builder, op.input("pred"), DType::kBool);
  if (const std::optional<bool> holds = known_truth(condition))
    return branches.import(*holds ? 0 : 1, builder, {}, branches.captures());
  const formats::Passage passage(branches.captures());
  std::array regions = {formats::Region(builder), formats::Region(builder)};
  for (const int side : {0, 1}) {
    Builder& inner = regions[side].builder;
    for (Value* output : branches.import(side, inner, {}, passage.enter(inner)))
      inner.output(output);
  }
  Values operands = passage.operands();
  operands.insert(operands.begin(), condition);
  return builder.add_node(ops::If{}, operands, {regions[0].graph, regions[1].graph});
}

Value* goes_on(const BlockPair& loop, Builder& builder, const Values& state,
               const Values& captures) {
  const Values outputs = loop.import(0, builder, state, captures);
  require(outputs.size() == 1, "its condition has {} outputs", outputs.size());
  return outputs[0];
}

Values next_state(const BlockPair& loop, Builder& builder, const Values& state,
                  const Values& captures) {
  Values next = loop.import(1, builder, state, captures);
  require(next.size() == state.size(), "its body gives {} values for {}", next.size(),
          state.size());
  return next;
}

/// Tries the first iteration in a graph of its own. Streaming models have loops of one step.
bool runs_once(const BlockPair& loop, const Values& first_state) {
  Graph trial(std::make_shared<Provenance>());
  Builder builder(trial);
  const Values state = formats::Passage(first_state).enter(builder);
  const Values captures = formats::Passage(loop.captures()).enter(builder);
  return known_truth(goes_on(loop, builder, state, captures)) == true &&
         known_truth(
             goes_on(loop, builder, next_state(loop, builder, state, captures), captures)) == false;
}

Results while_loop(Operator& op) {
  Builder& builder = op.builder();
  const BlockPair loop(op, {"condition", "body"});
  const Values state = op.inputs("loop_vars");
  if (runs_once(loop, state)) return next_state(loop, builder, state, loop.captures());
  const formats::LoopOperands operands{nullptr, goes_on(loop, builder, state, loop.captures()),
                                       state, loop.captures()};
  const auto iterate = [&](const formats::Iteration& step) {
    const Values next = next_state(loop, step.builder, step.carried, step.invariants);
    return formats::LoopResults{next, {}, goes_on(loop, step.builder, next, step.invariants)};
  };
  return formats::add_loop(builder, operands, iterate).carried;
}

int variable_of(const Operator& op) {
  const BlockImporter::Place& place = op.scope().place();
  return place.file->find_state(*place.function, op.operation().state);
}

Results read_state(Operator& op) {
  const int variable = variable_of(op);
  const Type& type = op.scope().place().file->variables()[variable].type;
  return op.builder().add(ops::ReadVariable{variable, type}, {});
}

Results write_state(Operator& op) {
  return op.builder().add_node(ops::AssignVariable{variable_of(op)}, {op.input("data")});
}

constexpr Rule kRules[] = {
    {"cond", cond},
    {"read_state", read_state},
    {"while_loop", while_loop},
    {"write_state", write_state},
};

}  // namespace

std::span<const Rule> control_flow_rules() { return kRules; }

}  // namespace sanderling::coreml
