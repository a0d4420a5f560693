/// Chooses between the caller's operators and our rules. The caller's come first.
#pragma once

#include "formats/onnx/model_file.h"
#include "formats/onnx/operator.h"
#include "formats/rule.h"

namespace sanderling::onnx {

bool has_implementation(const ModelFile& file, const NodeMessage& node);
/// Requires has_implementation().
formats::Results import_operator(Operator& op);

}  // namespace sanderling::onnx
