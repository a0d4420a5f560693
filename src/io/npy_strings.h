/// NumPy's strings. They have one width and are padded with zeros: bytes for its type "S", and
/// 32-bit code points for "U".
#pragma once

#include <sanderling/tensor.h>

#include <cstdint>
#include <string>

namespace sanderling::io {

/// From uint8 or uint32 units, `width` of them for each string.
Tensor from_fixed_width(const TensorView& units, const Shape& shape, std::int64_t width);

struct FixedWidth {
  std::string code;  ///< Such as "U12". It is "S" only if a string is not UTF-8.
  Tensor units;
};
FixedWidth to_fixed_width(const TensorView& strings);

bool is_utf8(const std::string& text);

}  // namespace sanderling::io
