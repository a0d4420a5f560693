#pragma once

#include <string>

#include "formats/coreml/message.h"

namespace sanderling::coreml {

/// The lowest field of a NeuralNetwork's layer that tells its type.
inline constexpr Message::Number kFirstLayerType = 100;

/// The name of the field that holds a layer's parameters, such as "convolution".
std::string layer_type_name(Message::Number field);

}  // namespace sanderling::coreml
