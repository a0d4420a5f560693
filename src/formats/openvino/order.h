#pragma once

#include <vector>

#include "formats/openvino/network.h"

namespace sanderling::openvino {

/// Sorts connected layers into a Network, keeping the file's order where it can. Throws for a
/// cycle.
Network arrange_layers(std::vector<Layer> layers, std::vector<Port> tensors);

}  // namespace sanderling::openvino
