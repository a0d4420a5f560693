/// The keys of OpenVINO's Model API, which ONNX and OpenVINO IR files carry.
#pragma once

#include <sanderling/model_info.h>

#include <map>
#include <string_view>

namespace sanderling::formats {

/// Throws kInvalidModel for a value that makes no sense.
Metadata read_model_info(const std::map<std::string_view, std::string_view>& values,
                         std::string_view first_input);

}  // namespace sanderling::formats
