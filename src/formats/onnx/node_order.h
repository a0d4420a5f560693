#pragma once

#include <vector>

#include "formats/onnx/messages.h"

namespace sanderling::onnx {

/// The nodes, each after those that it reads from, and otherwise in the file's order. Throws
/// kInvalidModel for a cycle.
std::vector<const NodeMessage*> sort_nodes(const std::vector<NodeMessage>& nodes);

}  // namespace sanderling::onnx
