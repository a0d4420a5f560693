#include "formats/tflite/subgraph_importer.h"

#include <algorithm>
#include <array>

#include "base/limits.h"
#include "formats/scoped_names.h"
#include "formats/tflite/complex.h"
#include "formats/tflite/custom_operator.h"
#include "formats/tflite/declarations.h"
#include "ops/control_flow.h"
#include "ops/state.h"

namespace sanderling::tflite {
namespace {

constexpr std::int64_t kLeftOut = -1;

/// The rules that only hand their operands on, and so need not know their ranks.
constexpr auto kTakeAnyRank = std::to_array<std::string_view>(
    {"ASSIGN_VARIABLE", "custom:FlexAssignVariableOp", "custom:FlexSave", "custom:FlexSaveV2"});

/// Custom operators may too. Every other rule counts on an output.
constexpr auto kMayGiveNothing = std::to_array<std::string_view>(
    {"ASSIGN_VARIABLE", "CALL_ONCE", "HASHTABLE_IMPORT", "IF", "STABLEHLO_CASE",
     "STABLEHLO_COMPOSITE", "STABLEHLO_WHILE", "WHILE"});

void require_ranks(std::string_view type, const std::vector<Operand>& operands) {
  if (std::ranges::count(kTakeAnyRank, type) > 0) return;
  for (const Operand& operand : operands) {
    if (!operand.value || operand.value->type().kind != ValueKind::kTensor) continue;
    if (!operand.value->type().has_rank) throw NeedsRunTime("an unknown rank");
  }
}

}  // namespace

SubgraphImporter::SubgraphImporter(Import& import, Scope scope, const Builder& builder)
    : import_(import),
      scope_(std::move(scope)),
      subgraph_(element(file().root().subgraphs(), scope_.subgraph, "subgraph")),
      builder_(builder) {
  if (scope_.depth > kMaxNesting) {
    fail(ErrorCode::kLimitExceeded,
         "subgraphs are nested above the limit of {}; one may call itself", kMaxNesting);
  }
  if (scope_.path.empty()) scope_.path = file().string(subgraph_.name());
  if (scope_.path.empty()) scope_.path = "main";
}

void SubgraphImporter::add_input(std::int64_t index, const Shape* shape) {
  const schema::Tensor& input = tensor(index);
  const auto add = [&] {
    support(kind_of(input) != TensorKind::kHandle, "element type resource");
    support(!is_list(input), "element type variant");
    Type type = declared_type(file(), input);
    // No shape means a scalar, unless this file says so when a tensor has a rank.
    if (!type.has_rank && !source().states_ranks && length(input.shape_signature()) == 0) {
      type.has_rank = true;
      if (kind_of(input) == TensorKind::kComplex) type.shape = {2};
    }
    define(index, shape ? builder_.input(type.encoding, *shape) : builder_.input(type));
  };
  if (!import_.refusals.attempt("input", tensor_name(index), add)) refused_.insert(index);
}

std::vector<Value*> SubgraphImporter::run(const Integers& outputs) {
  return run({0, length(subgraph_.operators())}, outputs);
}

std::vector<Value*> SubgraphImporter::run(Stretch stretch, const Integers& outputs) {
  while (stretch.begin < stretch.end) {
    import_.stop.check();
    stretch.begin = add_next(stretch, outputs);
  }
  std::vector<Value*> values(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (refused_.contains(outputs[i])) continue;
    is_whole_ &= import_.refusals.attempt("output", tensor_name(outputs[i]),
                                          [&] { values[i] = find(outputs[i]); });
  }
  return values;
}

std::vector<Value*> SubgraphImporter::call(const Builder& builder, std::int64_t subgraph,
                                           std::span<Value* const> arguments,
                                           std::string_view role) {
  import_.charge_call();
  const std::string path = fmt::format("{}/{}", operator_path_, role);
  SubgraphImporter callee(import_, {subgraph, path, scope_.depth + 1}, builder);
  const Integers inputs = file().integers(callee.subgraph_.inputs());
  require(inputs.size() == arguments.size(), "it passes {} inputs to subgraph {}, which takes {}",
          arguments.size(), subgraph, inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) callee.bind(inputs[i], arguments[i]);
  std::vector<Value*> results = callee.run(file().integers(callee.subgraph_.outputs()));
  support(callee.is_whole_, "for what its subgraph holds");
  return results;
}

const schema::Tensor& SubgraphImporter::tensor(std::int64_t index) const {
  return element(subgraph_.tensors(), index, "tensor");
}

std::string SubgraphImporter::tensor_name(std::int64_t index) {
  return name_of(file(), subgraph_, index);
}

Value* SubgraphImporter::read_variable(int variable) {
  const Type& type = source().resources.variables[variable].type;
  return builder_.add(ops::ReadVariable{variable, ops::covering_type(type, type)}, {});
}

SubgraphImporter::Entry SubgraphImporter::entry(std::int64_t position) {
  const schema::Operator& table = element(subgraph_.operators(), position, "operator");
  Entry entry{table, file().integers(table.inputs()), file().integers(table.outputs()),
              file().operator_type(table), ""};
  entry.name =
      entry.outputs.empty() ? fmt::format("operator_{}", position) : tensor_name(entry.outputs[0]);
  return entry;
}

const Rule* SubgraphImporter::rule_for(const Entry& entry) {
  const Rule* rule = find_custom_rule(source().bytes, entry.type);
  if (rule == nullptr) rule = find_rule(entry.type);
  if (rule != nullptr) return rule;
  import_.refusals.add(entry.type, entry.name, advice_for_missing(entry.type));
  is_whole_ = false;
  return nullptr;
}

std::int64_t SubgraphImporter::add_next(Stretch stretch, const Integers& outputs) {
  const Entry op = entry(stretch.begin);
  std::int64_t next = stretch.begin + 1;
  const auto is_refused = [&](std::int64_t input) { return refused_.contains(input); };
  const Rule* rule = rule_for(op);
  if (rule != nullptr && std::ranges::none_of(op.inputs, is_refused)) {
    operator_path_ = scope_.path + "/" + op.name;
    // Each operator keeps a copy of the scope's path. Honest ones are far shorter than this.
    constexpr std::size_t kFreePathLength = 1024;
    if (scope_.path.size() > kFreePathLength) file().charge(scope_.path.size());
    SourceOperator described{op.name, op.type, operator_path_};
    formats::read_scoped_name(described);
    builder_.begin_source(std::move(described));
    const auto add = [&] {
      std::vector<Operand> operands;
      for (const std::int64_t index : op.inputs) operands.push_back(operand(index));
      try {
        apply(*rule, op, operands);
      } catch (const NeedsRunTime& need) {
        next = defer(stretch, outputs, need, operands);
      }
    };
    if (import_.refusals.attempt(op.type, op.name, add)) return next;
  }
  is_whole_ = false;
  refused_.insert(op.outputs.begin(), op.outputs.end());
  return next;
}

void SubgraphImporter::apply(const Rule& rule, const Entry& entry,
                             const std::vector<Operand>& operands) {
  require(!entry.outputs.empty() || entry.type.starts_with("custom:") ||
              std::ranges::count(kMayGiveNothing, entry.type) > 0,
          "it has no output");
  require_ranks(entry.type, operands);
  std::vector<Encoding> declared;
  bool gives_complex = false;
  for (const std::int64_t index : entry.outputs) {
    declared.push_back(declared_encoding(file(), tensor(index)));
    gives_complex |= kind_of(tensor(index)) == TensorKind::kComplex;
  }
  const auto apply_rule = [&](const std::vector<Operand>& inputs) {
    Operator op(*this, entry.table, inputs, declared);
    std::vector<Value*> results = rule.import(op).values;
    require(results.size() == declared.size(), "it lists {} outputs, but has {}", declared.size(),
            results.size());
    for (const auto& [variable, value] : op.assignments()) {
      builder_.add_node(ops::AssignVariable{variable}, {value});
    }
    return results;
  };
  const std::vector<Value*> results =
      gives_complex ? apply_to_complex(builder_, entry.type, operands, apply_rule)
                    : apply_rule(operands);
  for (std::size_t i = 0; i < results.size(); ++i) {
    support(is_list(tensor(entry.outputs[i])) || results[i]->dtype() == declared[i].dtype,
            "an output of {} where its inputs give {}", to_string(declared[i].dtype),
            to_string(results[i]->dtype()));
    define(entry.outputs[i], results[i]);
  }
}

int SubgraphImporter::variable_of(std::int64_t index) const {
  const std::map<Place, int>& stateful = source().resources.stateful;
  const auto found = stateful.find({scope_.subgraph, index});
  return found == stateful.end() ? -1 : found->second;
}

Operand SubgraphImporter::operand(std::int64_t index) {
  if (index == kLeftOut) return {};
  return {find(index), kind_of(tensor(index)), variable_of(index)};
}

Value* SubgraphImporter::find(std::int64_t index) {
  if (const int variable = variable_of(index); variable >= 0) return read_variable(variable);
  if (const auto found = values_.find(index); found != values_.end()) return found->second;
  const schema::Tensor& constant = tensor(index);
  define(index, with_context([&] { return load(constant, tensor_name(index)); },
                             [&] { return fmt::format("tensor '{}'", tensor_name(index)); }));
  return values_.at(index);
}

Value* SubgraphImporter::load(const schema::Tensor& constant, const std::string& name) {
  const Encoding encoding = declared_encoding(file(), constant);
  support(!constant.is_variable(), "a variable of this type, or one that no operator uses");
  std::optional<Tensor> data = kind_of(constant) == TensorKind::kComplex
                                   ? complex_data(file(), constant, source().bytes.owner)
                                   : file().data(constant);
  require(data.has_value(), "it has no data, and no earlier operator computes it");
  return builder_.constant(source().bytes.overrides->apply(name, *std::move(data)),
                           encoding.quantization);
}

void SubgraphImporter::bind(std::int64_t index, Value* value) {
  if (values_.contains(index)) {
    fail(ErrorCode::kInvalidModel, "tensor '{}' is defined twice", tensor_name(index));
  }
  support(is_list(tensor(index)) == (value->type().kind == ValueKind::kSequence),
          "element type variant");
  if (is_list(tensor(index))) {
    values_[index] = value;
    return;
  }
  const Encoding declared = declared_encoding(file(), tensor(index));
  if (value->dtype() != declared.dtype) {
    fail(ErrorCode::kInvalidModel, "tensor '{}' is {}, but is given {}", tensor_name(index),
         to_string(declared.dtype), to_string(value->dtype()));
  }
  // One without a rank is bound again, in the deferred part that reads it.
  if (value->type().has_rank) value = ops::reinterpret(builder_, value, declared.quantization);
  if (const int variable = variable_of(index); variable >= 0) {
    builder_.add_node(ops::AssignVariable{variable}, {value});
  } else {
    values_[index] = value;
  }
}

void SubgraphImporter::define(std::int64_t index, Value* value) {
  bind(index, value);
  const auto bound = values_.find(index);
  if (bound == values_.end()) return;
  if (bound->second->type().is_ranked_tensor() || bound->second->name.empty()) {
    bound->second = formats::named(builder_, bound->second, tensor_name(index));
  }
}

}  // namespace sanderling::tflite
