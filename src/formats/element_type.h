#pragma once

#include <sanderling/tensor.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "formats/refusals.h"

namespace sanderling::formats {

/// A row of a format's table of element types. One without a DType is refused by its name.
struct ElementType {
  std::string_view name;
  std::optional<DType> dtype = {};
};

inline DType find_dtype(std::span<const ElementType> types, std::int64_t number) {
  support(number >= 0 && number < std::ssize(types), "element type number {}", number);
  const ElementType& type = types[number];
  if (!type.dtype) fail(ErrorCode::kUnsupported, "element type {}", type.name);
  return *type.dtype;
}

}  // namespace sanderling::formats
