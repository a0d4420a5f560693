#pragma once

#include <memory>

#include "base/stop.h"
#include "formats/coreml/program.h"

namespace sanderling::coreml {

/// A NeuralNetwork as a function: its layers, between the operations that prepare its inputs and
/// shape its outputs. `owner` holds the messages' bytes.
Function read_network(const Message& network, const Message& description,
                      const std::shared_ptr<const void>& owner, const Stop& stop);

}  // namespace sanderling::coreml
