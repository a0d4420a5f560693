// Resource variables and hash tables. resources.h explains their handles.
#include "formats/tflite/subgraph_importer.h"
#include "ops/state.h"

namespace sanderling::tflite {
namespace {

const Resources& resources_of(const Operator& op) { return op.importer().source().resources; }

Results no_outputs() { return std::vector<Value*>(); }

Results make_handle(Operator& op) {
  const Integers outputs = op.file().integers(op.table().outputs());
  require(outputs.size() == 1, "it must have one output");
  const auto& handles = resources_of(op).handles;
  const auto found = handles.find({op.importer().subgraph_index(), outputs[0]});
  support(found != handles.end(), "an output of this type");
  return ops::scalar(op.builder(), found->second, {DType::kInt32});
}

/// A handle that a branch or a loop chooses is known only in a run.
std::int64_t handle_of(const Operator& op) {
  const Operand& handle = op.operand(0);
  require(handle.kind == TensorKind::kHandle, "input 0 must be a resource");
  return formats::constant_integer(handle.value, "resource");
}

int variable_of(const Operator& op) {
  const std::int64_t index = handle_of(op);
  require(index >= 0 && index < std::ssize(resources_of(op).variables), "input 0 is no variable");
  return static_cast<int>(index);
}

Results read_variable(Operator& op) { return op.importer().read_variable(variable_of(op)); }

Results assign_variable(Operator& op) {
  op.builder().add_node(ops::AssignVariable{variable_of(op)}, {op.input(1)});
  return no_outputs();
}

template <BinaryFunction function>
Results update_variable(Operator& op) {
  const int variable = variable_of(op);
  Value* before = op.importer().read_variable(variable);
  Value* after = ops::binary(op.builder(), function, before, op.input(1));
  op.builder().add_node(ops::AssignVariable{variable}, {after});
  return no_outputs();
}

/// The Session runs the subgraph before anything else.
Results call_once(Operator& op) {
  support(!resources_of(op).initializers.contains(op.importer().subgraph_index()),
          "one initializer that calls another");
  return no_outputs();
}

std::shared_ptr<const ops::SortedTable> table_of(const Operator& op) {
  const std::int64_t index = -1 - handle_of(op);
  require(index >= 0 && index < std::ssize(resources_of(op).tables), "input 0 is no hash table");
  const auto& table = resources_of(op).tables[index];
  support(table != nullptr, "a table that is not filled from constants in the file");
  return table;
}

/// Tables are filled as the file is read.
Results fill_table(Operator& op) {
  table_of(op);
  support(op.input(1)->constant() && op.input(2)->constant(), "entries computed during a run");
  return no_outputs();
}

Results find_in_table(Operator& op) {
  return op.builder().add(ops::LookUp{table_of(op)}, {op.input(1), op.input(2)});
}

Results table_size(Operator& op) { return ops::integers(op.builder(), {table_of(op)->size()}); }

constexpr Rule kRules[] = {
    {"ASSIGN_VARIABLE", assign_variable},
    {"CALL_ONCE", call_once},
    {"HASHTABLE", make_handle},
    {"HASHTABLE_FIND", find_in_table},
    {"HASHTABLE_IMPORT", fill_table},
    {"HASHTABLE_SIZE", table_size},
    {"READ_VARIABLE", read_variable},
    {"VAR_HANDLE", make_handle},
    {"custom:FlexAssignAddVariableOp", update_variable<BinaryFunction::kAdd>},
    {"custom:FlexAssignSubVariableOp", update_variable<BinaryFunction::kSubtract>},
    {"custom:FlexAssignVariableOp", assign_variable},
    {"custom:FlexReadVariableOp", read_variable},
    {"custom:FlexVarHandleOp", make_handle},
};

}  // namespace

std::span<const Rule> variables_rules() { return kRules; }

}  // namespace sanderling::tflite
