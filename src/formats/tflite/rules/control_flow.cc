// Operators that call subgraphs.
#include "ops/control_flow.h"

#include <algorithm>
#include <functional>

#include "base/limits.h"
#include "formats/tflite/declarations.h"
#include "formats/tflite/subgraph_importer.h"
#include "graph/elements.h"

namespace sanderling::tflite {
namespace {

using Values = std::vector<Value*>;

Values operands_from(const Operator& op, int first) {
  Values values;
  for (int i = first; i < op.input_count(); ++i) values.push_back(op.operand(i).value);
  return values;
}

Integers callees(const Operator& op) {
  return called_subgraphs(op.file(), op.table(), op.file().operator_type(op.table()));
}

Value* copy_constant(Builder& builder, const Value* constant) {
  return builder.constant(*constant->constant(), constant->encoding().quantization);
}

/// A call copies the stored integers, whatever their scales.
Value* stored_as(Builder& builder, Value* x, const Encoding& encoding) {
  if (x->type().kind != ValueKind::kTensor) return x;
  require(x->dtype() == encoding.dtype, "a subgraph gives {} in place of {}", to_string(x->dtype()),
          to_string(encoding.dtype));
  return x->type().has_rank ? ops::reinterpret(builder, x, encoding.quantization) : x;
}

/// A region, and what stands in it for each operand: the same constant, or else an input.
struct Region {
  /// `types` has nothing for an operand that stays a constant.
  Region(const Builder& outer, const Values& operands, std::span<const std::optional<Type>> types)
      : graph(std::make_shared<Graph>(outer.graph().provenance)), builder(*graph) {
    for (std::size_t i = 0; i < operands.size(); ++i) {
      arguments.push_back(types[i] ? builder.input(*types[i])
                                   : copy_constant(builder, operands[i]));
    }
  }

  std::shared_ptr<Graph> graph;
  Builder builder;
  Values arguments;
};

// Branches

using Branch = std::function<Values(Builder& builder, const Values& arguments)>;

Branch subgraph_branch(const Operator& op, std::int64_t subgraph, std::string role) {
  return [&op, subgraph, role = std::move(role)](Builder& builder, const Values& arguments) {
    Values results = op.importer().call(builder, subgraph, arguments, role);
    require(std::ssize(results) == op.output_count(), "it lists {} outputs, but subgraph {} has {}",
            op.output_count(), subgraph, results.size());
    for (int i = 0; i < op.output_count(); ++i) {
      results[i] = stored_as(builder, results[i], op.result(i));
    }
    return results;
  };
}

/// Handles are such, and must stay constants.
bool are_same_integer(const Value* a, const Value* b) {
  return a->constant() && b->constant() && a->rank() == 0 && b->rank() == 0 && a->fact.contents &&
         a->fact.contents == b->fact.contents;
}

Values add_choice(Builder& builder, Value* condition, const Values& operands, const Branch& if_true,
                  const Branch& if_false) {
  require(condition->dtype() == DType::kBool, "the condition must be a bool");
  if (condition->constant() && condition->constant()->size() == 1) {
    return (Reader(*condition->constant()).integer(0) != 0 ? if_true : if_false)(builder, operands);
  }
  std::vector<std::optional<Type>> types;
  Values inputs = {condition};
  for (Value* operand : operands) {
    types.push_back(operand->constant() ? std::nullopt : std::optional(operand->type()));
    if (!operand->constant()) inputs.push_back(operand);
  }
  Region first(builder, operands, types);
  Region second(builder, operands, types);
  for (Value* result : if_true(first.builder, first.arguments)) first.builder.output(result);
  for (Value* result : if_false(second.builder, second.arguments)) second.builder.output(result);
  Values results = builder.add_node(ops::If{}, inputs, {first.graph, second.graph});
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Value* given = first.graph->outputs[i];
    if (are_same_integer(given, second.graph->outputs[i]))
      results[i] = copy_constant(builder, given);
  }
  return results;
}

Results if_else(Operator& op) {
  const Integers subgraphs = callees(op);
  return add_choice(op.builder(), op.input(0), operands_from(op, 1),
                    subgraph_branch(op, subgraphs[0], "then"),
                    subgraph_branch(op, subgraphs[1], "else"));
}

/// Chooses among the branches from `first` on. `operands` begin with the index, and the last branch
/// takes any that is out of range.
Values add_cases(const Operator& op, const Integers& subgraphs, std::int64_t first,
                 Builder& builder, const Values& operands) {
  const Branch chosen = [&](Builder& inner, const Values& arguments) {
    return subgraph_branch(op, subgraphs[first], fmt::format("branch_{}", first))(
        inner, {arguments.begin() + 1, arguments.end()});
  };
  if (first + 1 == std::ssize(subgraphs)) return chosen(builder, operands);
  const Branch later = [&](Builder& inner, const Values& arguments) {
    return add_cases(op, subgraphs, first + 1, inner, arguments);
  };
  Value* distance = formats::with_number(builder, BinaryFunction::kSubtract, operands[0],
                                         static_cast<double>(first));
  return add_choice(builder, formats::cast(builder, distance, DType::kBool), operands, later,
                    chosen);
}

Results switch_case(Operator& op) {
  constexpr int kMostBranches = kMaxNesting / 2;
  const Integers subgraphs = callees(op);
  require(!subgraphs.empty(), "it has no branch");
  support(std::ssize(subgraphs) <= kMostBranches, "more than {} branches", kMostBranches);
  require(op.input(0)->encoding() == Encoding{DType::kInt32}, "the index must be int32");
  return add_cases(op, subgraphs, 0, op.builder(), operands_from(op, 0));
}

Results composite(Operator& op) {
  return subgraph_branch(op, callees(op)[0], "decomposition")(op.builder(), operands_from(op, 0));
}

// Loops

class LoopImporter {
 public:
  explicit LoopImporter(const Operator& op)
      : op_(op), subgraphs_(callees(op)), first_(operands_from(op, 0)) {
    const auto& body = element(op.file().root().subgraphs(), subgraphs_[1], "subgraph");
    const Integers inputs = op.file().integers(body.inputs());
    const Integers outputs = op.file().integers(body.outputs());
    require(inputs.size() == first_.size() && outputs.size() == first_.size(),
            "its body must take and give {} tensors", first_.size());
    for (int i = 0; i < op.input_count(); ++i) {
      is_forwarded_.push_back(inputs[i] == outputs[i]);
      const bool is_handle = op.operand(i).kind == TensorKind::kHandle;
      const bool stays_constant = first_[i]->constant() && (is_forwarded_[i] || is_handle);
      types_.push_back(stays_constant ? std::nullopt : std::optional(first_[i]->type()));
    }
  }

  Values run() {
    std::shared_ptr<Graph> body;
    while (!body) body = try_body();
    Region condition(op_.builder(), first_, types_);
    for (Value* result :
         op_.importer().call(condition.builder, subgraphs_[0], condition.arguments, "condition")) {
      condition.builder.output(result);
    }
    Values state;
    for (std::size_t i = 0; i < first_.size(); ++i) {
      if (types_[i]) state.push_back(first_[i]);
    }
    const Values last = op_.builder().add_node(ops::Loop{}, state, {condition.graph, body});
    Values results = first_;
    for (std::size_t i = 0, next = 0; i < first_.size(); ++i) {
      if (!types_[i]) continue;
      if (!is_forwarded_[i]) results[i] = last[next];
      ++next;
    }
    return results;
  }

 private:
  /// Null if the body gives what the state's types do not cover, which it then widens.
  std::shared_ptr<Graph> try_body() {
    Region body(op_.builder(), first_, types_);
    const Values next = op_.importer().call(body.builder, subgraphs_[1], body.arguments, "body");
    bool is_settled = true;
    for (std::size_t i = 0; i < next.size(); ++i) {
      if (!types_[i] && !is_forwarded_[i] && !are_same_integer(first_[i], next[i])) {
        types_[i] = first_[i]->type();
        return nullptr;
      }
      if (!types_[i]) continue;
      const Type wider = ops::covering_type(*types_[i], next[i]->type());
      is_settled &= wider.has_rank == types_[i]->has_rank &&
                    to_shape(wider.shape) == to_shape(types_[i]->shape);
      types_[i] = wider;
      body.builder.output(stored_as(body.builder, next[i], wider.encoding));
    }
    return is_settled ? body.graph : nullptr;
  }

  const Operator& op_;
  Integers subgraphs_;  ///< The condition and the body.
  Values first_;
  std::vector<bool> is_forwarded_;
  /// What covers each part of the state in every round. Nothing for a constant.
  std::vector<std::optional<Type>> types_;
};

Results while_loop(Operator& op) { return LoopImporter(op).run(); }

constexpr Rule kRules[] = {
    {"IF", if_else},
    {"STABLEHLO_CASE", switch_case},
    {"STABLEHLO_COMPOSITE", composite},
    {"STABLEHLO_WHILE", while_loop},
    {"WHILE", while_loop},
};

}  // namespace

std::span<const Rule> control_flow_rules() { return kRules; }

}  // namespace sanderling::tflite
