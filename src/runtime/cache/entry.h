/// The file of a cache entry: a header, the model's name, the blobs' sizes, and the blobs.
///
/// Only the build that wrote one looks for it, so the layout may change in any release.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "backends/packer.h"
#include "runtime/executor.h"

namespace sanderling::cache {

/// A hash of the parts and of where each ends, made on all the workers.
std::uint64_t digest(std::span<const std::span<const std::byte>> parts, const Workers& workers,
                     const Stop& stop);

/// Blobs that lie in the mapped file. Null if it is missing, damaged or for another key.
std::optional<std::vector<Blob>> read_entry(const std::filesystem::path& path, std::uint64_t key,
                                            const Workers& workers, const Stop& stop);

/// The size of the file.
std::int64_t entry_bytes(std::span<const Blob> blobs);

/// Whole or not at all.
void write_entry(const std::filesystem::path& path, std::uint64_t key, std::string_view model,
                 std::span<const Blob> blobs, const Workers& workers, const Stop& stop);

/// Empty if the file cannot be read.
std::string model_name_in(const std::filesystem::path& path);

}  // namespace sanderling::cache
