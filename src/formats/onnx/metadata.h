#pragma once

#include <sanderling/model_info.h>

#include <span>

#include "formats/onnx/messages.h"

namespace sanderling::onnx {

/// Reads the "model_info <key>" properties. Throws kInvalidModel for a value that makes no sense.
Metadata read_metadata(std::span<const Property> properties, std::string_view first_input);

}  // namespace sanderling::onnx
