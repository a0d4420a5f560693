/// NumPy's .npy format.
#pragma once

#include <sanderling/tensor.h>

#include <cstddef>
#include <span>
#include <string>

namespace sanderling::io {

/// A copy of the array in the bytes of a .npy file.
Tensor parse_npy(std::span<const std::byte> bytes);

/// What comes before a tensor's elements in its .npy file.
std::string npy_header(const TensorView& tensor);

}  // namespace sanderling::io
