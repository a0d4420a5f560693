/// Custom operators that the caller implements.
#pragma once

#include <string>
#include <string_view>

#include "formats/tflite/rules.h"

namespace sanderling::tflite {

/// Null unless the type is a custom one whose code the caller registered.
const Rule* find_custom_rule(const ModelBytes& model, std::string_view type);

/// What to do about a type that has no rule. Empty for a built-in one.
std::string advice_for_missing(std::string_view type);

}  // namespace sanderling::tflite
