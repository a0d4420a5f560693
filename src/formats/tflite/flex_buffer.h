/// Custom operators keep their options in FlexBuffers, which are verified before they are read.
#pragma once

#include <sanderling/custom_operator.h>

#include <map>
#include <optional>
#include <span>
#include <string>

namespace sanderling::tflite {

/// The numbers, strings and lists of them in a map, or nothing if the bytes are not one.
std::optional<std::map<std::string, AttributeValue>> read_flex_map(
    std::span<const std::byte> bytes);
/// One string of a list, or nothing if the bytes are not a list that has it.
std::optional<std::string> read_flex_string(std::span<const std::byte> bytes, std::size_t index);

}  // namespace sanderling::tflite
