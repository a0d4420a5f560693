/// Describing a signature, and checking what callers pass against it.
#pragma once

#include <sanderling/model_info.h>

#include <string>
#include <string_view>

#include "formats/imported_model.h"

namespace sanderling {

/// Throws kInvalidModel if two inputs share a name.
Signature describe_signature(const EntryPoint& entry_point);

/// Throws kUnknownName, listing the names that there are.
const TensorInfo& find_input(const Signature& signature, std::string_view name);

/// Throws kWrongShape unless the rank and every fixed dimension match.
void check_input_shape(const TensorInfo& input, const Shape& shape);

/// Such as "'a', 'b'". A long list is cut short.
template <typename Range, typename Name>
std::string quote_names(const Range& items, Name name) {
  constexpr int kMostShown = 16;
  std::string text;
  int shown = 0;
  for (const auto& item : items) {
    if (shown == kMostShown) return text + ", ...";
    text += (shown++ == 0 ? "'" : ", '") + item.*name + "'";
  }
  return text.empty() ? "none" : text;
}

}  // namespace sanderling
