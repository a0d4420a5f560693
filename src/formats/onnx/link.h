#pragma once

#include "formats/onnx/messages.h"

namespace sanderling::onnx {

/// Readies a graph and its subgraphs for import: finds their captures and used outputs, and puts
/// each node after those that it reads from, but otherwise in the file's order. Throws
/// kInvalidModel for a cycle.
void link(GraphMessage& graph);

}  // namespace sanderling::onnx
