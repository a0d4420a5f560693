/// Which files of a folder are cache entries, which are in use, and which go when it is full.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

namespace sanderling::cache {

/// Makes the folder if it is missing. Throws kFileAccess.
std::filesystem::path entry_path(const std::filesystem::path& folder, std::uint64_t key);

/// Marks an entry as just used, and as in use while the result lives. Null if there is no entry.
std::shared_ptr<const void> use_entry(const std::filesystem::path& path);

/// Removes the least recently used entries that are not in use until the rest fit, and what writers
/// left when they were killed.
void enforce_limit(const std::filesystem::path& folder, std::int64_t limit);

}  // namespace sanderling::cache
