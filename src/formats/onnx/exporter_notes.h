/// What exporters leave in a node about the code that it came from.
#pragma once

#include <sanderling/source_operator.h>

#include "formats/onnx/messages.h"

namespace sanderling::onnx {

/// Fills in the debug symbol and the module. Notes that cannot be read are passed over.
void read_exporter_notes(const NodeMessage& node, SourceOperator& source);

}  // namespace sanderling::onnx
