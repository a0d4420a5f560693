/// A part of a signature, between named tensors, as a model of its own.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "formats/imported_model.h"

namespace sanderling {

struct Cut {
  std::string signature;  ///< Empty means the only one, or else "serving_default".
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

using NamedValues = std::map<std::string, const Value*, std::less<>>;

/// A signature's inputs and outputs by its names for them, and the values that its nodes compute.
/// Where an input and an output share a name, it means the input.
NamedValues named_values(const EntryPoint& entry_point);
/// The same, but such a name means the output.
NamedValues named_results(const EntryPoint& entry_point);

/// Throws kUnsupported if the model keeps state, which its parts could not share.
void check_can_cut(const ImportedModel& model);

/// Leaves the model with that part as its one signature.
void apply_cut(ImportedModel& model, const Cut& cut);

}  // namespace sanderling
