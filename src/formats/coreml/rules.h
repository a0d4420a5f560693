/// The table of Core ML's operations and layers. Each file in rules/ holds one family, and ends
/// with its rows: rules/<name>.cc defines `std::span<const Rule> <name>_rules()`, and the build
/// lists it.
#pragma once

#include <span>
#include <string_view>

#include "formats/coreml/operator.h"
#include "formats/decompose.h"
#include "formats/deferral.h"
#include "formats/rule.h"

namespace sanderling::coreml {

using BinaryFunction = ops::Binary::Function;
using ReduceFunction = ops::Reduce::Function;
using UnaryFunction = ops::Unary::Function;
using formats::require;
using formats::Results;
using formats::support;
using Rule = formats::Rule<Operator>;

/// It stands before the type of a NeuralNetwork's layer, as in "layer.convolution".
inline constexpr std::string_view kLayerPrefix = "layer.";

/// Null for an unsupported type.
const Rule* find_rule(std::string_view type);

}  // namespace sanderling::coreml
