#pragma once

#include <sanderling/export.h>
#include <sanderling/tensor.h>

#include <filesystem>
#include <span>
#include <vector>

namespace sanderling {

/// Reads a NumPy .npy file of numbers, booleans or strings, in either byte order and axis order.
SANDERLING_API Tensor load_npy(const std::filesystem::path& path);

/// Reads the arrays of a NumPy .npz file, compressed or not, in the file's order.
SANDERLING_API std::vector<NamedTensor> load_npz(const std::filesystem::path& path);

/// Writes a NumPy .npz file. It appears whole or not at all.
SANDERLING_API void save_npz(const std::filesystem::path& path,
                             std::span<const NamedTensor> tensors);

}  // namespace sanderling
