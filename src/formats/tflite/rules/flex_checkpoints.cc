// Flex operators that write and read checkpoints, which here are state files.
#include "formats/deferral.h"
#include "formats/tflite/declarations.h"
#include "formats/tflite/subgraph_importer.h"
#include "ops/state.h"

namespace sanderling::tflite {
namespace {

std::vector<std::string> constant_strings(const Operator& op, int index, std::string_view role) {
  require(op.input(index)->dtype() == DType::kString, "the {} must be strings", role);
  const auto strings = formats::constant_data(op.input(index), role).values<std::string>();
  for (const std::string& string : strings) op.file().charge(string.size() + 1);
  return {strings.begin(), strings.end()};
}

Value* checkpoint_path(const Operator& op) {
  require(op.input(0)->dtype() == DType::kString, "the path must be a string");
  return op.input(0);
}

/// The second versions have, after the names, an operand that says which slice each stands for.
template <bool HasSlices>
std::vector<std::string> tensor_names(const Operator& op) {
  if (HasSlices) {
    for (const std::string& slice : constant_strings(op, 2, "slices")) {
      support(slice.empty(), "a slice of a tensor");
    }
  }
  return constant_strings(op, 1, "names");
}

template <bool HasSlices>
Results save_checkpoint(Operator& op) {
  const ops::SaveTensors save{tensor_names<HasSlices>(op)};
  std::vector<Value*> operands = {checkpoint_path(op)};
  for (int i = HasSlices ? 3 : 2; i < op.input_count(); ++i) operands.push_back(op.input(i));
  return op.builder().add_node(save, operands);
}

template <bool HasSlices>
Results restore_checkpoint(Operator& op) {
  ops::RestoreTensors restore{tensor_names<HasSlices>(op), {}};
  for (const std::int64_t index : op.file().integers(op.table().outputs())) {
    restore.types.push_back(declared_type(op.file(), op.importer().tensor(index)));
  }
  return op.builder().add_node(restore, {checkpoint_path(op)});
}

constexpr Rule kRules[] = {
    {"custom:FlexRestore", restore_checkpoint<false>},
    {"custom:FlexRestoreV2", restore_checkpoint<true>},
    {"custom:FlexSave", save_checkpoint<false>},
    {"custom:FlexSaveV2", save_checkpoint<true>},
};

}  // namespace

std::span<const Rule> flex_checkpoints_rules() { return kRules; }

}  // namespace sanderling::tflite
