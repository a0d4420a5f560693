#pragma once

#include <sanderling/tensor.h>

#include <cstddef>
#include <span>

namespace sanderling {

/// Reads strings in TFLite's packed form: an int32 count N, N + 1 int32 offsets from the start, and
/// the text. Throws kWrongByteCount unless they fill the shape and lie within the bytes.
Tensor unpack_strings(std::span<const std::byte> bytes, const Shape& shape);

}  // namespace sanderling
