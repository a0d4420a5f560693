/// The table of OpenVINO's layer types. Each file in rules/ holds one family, and ends with its
/// rows: rules/<name>.cc defines `std::span<const Rule> <name>_rules()`, and the build lists it.
#pragma once

#include <span>
#include <string_view>

#include "formats/decompose.h"
#include "formats/deferral.h"
#include "formats/openvino/operator.h"
#include "formats/refusals.h"
#include "formats/rule.h"

namespace sanderling::openvino {

using BinaryFunction = ops::Binary::Function;
using ReduceFunction = ops::Reduce::Function;
using UnaryFunction = ops::Unary::Function;
using formats::require;
using formats::Results;
using formats::support;
using Rule = formats::Rule<Operator>;

/// Refuses any other value of the attribute "auto_broadcast".
void require_numpy_broadcast(const Operator& op);

/// Whether the caller's operators or our rules know the layer's type and version.
bool has_implementation(const ModelFile& file, const Layer& layer);
/// Requires has_implementation().
Results import_operator(Operator& op);

}  // namespace sanderling::openvino
