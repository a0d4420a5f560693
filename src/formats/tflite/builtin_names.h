#pragma once

#include <cstdint>
#include <string>

namespace sanderling::tflite {

/// The name of a built-in operator, such as "CONV_2D", or "builtin:300" for a code we don't know.
std::string builtin_name(std::int32_t code);

}  // namespace sanderling::tflite
