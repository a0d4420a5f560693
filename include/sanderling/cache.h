/// The folder that LoadOptions::cache_folder names. Any number of processes may share one.
#pragma once

#include <sanderling/error.h>
#include <sanderling/export.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace sanderling {

/// One model's packed weights, for one set of options, instruction set and build of Sanderling.
struct CacheEntry {
  std::filesystem::path path;
  std::string model;  ///< The name of the file that it was made from. Empty if that is unknown.
  std::int64_t bytes = 0;
  std::chrono::system_clock::time_point last_used = {};
  bool in_use = false;  ///< By a Model in any process.
};

/// The most recently used first. A folder that does not exist has none.
SANDERLING_API std::vector<CacheEntry> list_cache(const std::filesystem::path& folder);

/// Removes the entries that are not in use, and returns them. It touches no other file.
SANDERLING_API std::vector<CacheEntry> clear_cache(const std::filesystem::path& folder);

}  // namespace sanderling
