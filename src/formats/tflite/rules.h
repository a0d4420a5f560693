/// The table of TFLite operators. Each file in rules/ holds one family, and ends with its rows:
/// rules/<name>.cc defines `std::span<const Rule> <name>_rules()`, and the build lists it.
#pragma once

#include <span>
#include <string_view>

#include "formats/decompose.h"
#include "formats/rule.h"
#include "formats/tflite/operator.h"

namespace sanderling::tflite {

using BinaryFunction = ops::Binary::Function;
using ReduceFunction = ops::Reduce::Function;
using UnaryFunction = ops::Unary::Function;
using formats::require;
using formats::Results;
using formats::support;
/// Types are as ModelFile::operator_type() gives them.
using Rule = formats::Rule<Operator>;

/// Null for an unsupported type.
const Rule* find_rule(std::string_view type);

}  // namespace sanderling::tflite
