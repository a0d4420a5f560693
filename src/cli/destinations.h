/// Checks on the files that a command will write, made before work that may be long.
#pragma once

#include <string>
#include <vector>

namespace sanderling::cli {

/// Neither need exist.
bool is_same_file(const std::string& a, const std::string& b);

/// Refuses a path that cannot be a file, or is the model or one of the `inputs`. Empty is fine.
void check_destination(const std::string& path, const std::string& model,
                       const std::vector<std::string>& inputs = {});

}  // namespace sanderling::cli
