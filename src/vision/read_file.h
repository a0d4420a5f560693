#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "vision/deadline.h"

namespace sanderling::vision {

/// The bytes of a file or pipe. Throws kFileAccess, or kLimitExceeded above `max_mebibytes`.
std::string read_file(const std::filesystem::path& path, std::size_t max_mebibytes,
                      const Deadline& deadline = {});

}  // namespace sanderling::vision
