/// The table of ONNX operators. Each file in rules/ holds one family, and ends with its rows:
/// rules/<name>.cc defines `std::span<const Rule> <name>_rules()`, and the build lists it.
#pragma once

#include <span>
#include <string_view>

#include "formats/decompose.h"
#include "formats/deferral.h"
#include "formats/onnx/operator.h"
#include "formats/rule.h"

namespace sanderling::onnx {

using BinaryFunction = ops::Binary::Function;
using ReduceFunction = ops::Reduce::Function;
using UnaryFunction = ops::Unary::Function;
using formats::require;
using formats::Results;
using formats::support;
/// A type outside the standard domain has its domain before it, as in "com.microsoft.QGemm".
using Rule = formats::Rule<Operator>;

/// Null for an unsupported type.
const Rule* find_rule(std::string_view type);

}  // namespace sanderling::onnx
