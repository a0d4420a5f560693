/// The files that a command writes, and checks on them that come before work that may be long.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sanderling::cli {

/// Neither need exist.
bool is_same_file(const std::string& a, const std::string& b);

/// Refuses a path that cannot be a file, or is the model or one of the `inputs`. Empty is fine.
void check_destination(const std::string& path, const std::string& model,
                       const std::vector<std::string>& inputs = {});

/// With the folders above it, unless it is there already.
void make_folder(const std::string& path);

/// The file appears whole or not at all. Ctrl-C waits for it.
void write_file(const std::string& path, std::string_view text);

}  // namespace sanderling::cli
