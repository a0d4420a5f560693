/// NumPy's .npy format.
#pragma once

#include <sanderling/tensor.h>

#include <cstddef>
#include <span>
#include <string>

namespace sanderling::io {

/// A copy of the array in the bytes of a .npy file.
Tensor parse_npy(std::span<const std::byte> bytes);

/// The two parts of a tensor's .npy file.
struct NpyFile {
  std::string header;
  Tensor elements;
};
NpyFile to_npy(const Tensor& tensor);

}  // namespace sanderling::io
