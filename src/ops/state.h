/// Operators that use what outlasts a run. They run in the graph's order.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "graph/op.h"
#include "graph/type.h"

namespace sanderling::ops {

/// Operands: none. A run fails if the value is not of `type`.
struct ReadVariable {
  static constexpr std::string_view kName = "read_variable";
  static constexpr bool kHasEffects = true;
  int variable;  ///< Its place in ImportedModel::variables.
  Type type;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: the value, which a run checks against the variable's declared type. No output.
struct AssignVariable {
  static constexpr std::string_view kName = "assign_variable";
  static constexpr bool kHasEffects = true;
  int variable;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: a path, as one string; a tensor for each name. Writes a state file. No output.
struct SaveTensors {
  static constexpr std::string_view kName = "save_tensors";
  static constexpr bool kHasEffects = true;
  std::vector<std::string> names;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: a path, as one string. Gives the named tensors of a state file.
struct RestoreTensors {
  static constexpr std::string_view kName = "restore_tensors";
  static constexpr bool kHasEffects = true;
  std::vector<std::string> names;
  std::vector<Type> types;  ///< One for each name.

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
