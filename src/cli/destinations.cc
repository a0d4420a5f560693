#include "cli/destinations.h"

#include <filesystem>

#include "cli/terminal.h"

namespace sanderling::cli {

namespace fs = std::filesystem;

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code ignored;
  const auto resolve = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  };
  return !a.empty() && !b.empty() && resolve(a) == resolve(b);
}

void check_destination(const std::string& path, const std::string& model,
                       const std::vector<std::string>& inputs) {
  std::error_code ignored;
  const fs::path folder = fs::path(path).parent_path();
  if (!folder.empty() && !fs::is_directory(folder, ignored))
    refuse("cannot write '{}': there is no folder '{}'", path, folder.string());
  if (fs::is_directory(path, ignored)) refuse("cannot write '{}': it is a folder", path);
  if (!fs::exists(path, ignored)) return;
  if (fs::equivalent(path, model, ignored)) refuse("cannot write '{}': it is the model", path);
  for (const std::string& input : inputs) {
    if (fs::equivalent(path, input, ignored)) refuse("cannot write '{}': it is an input", path);
  }
}

}  // namespace sanderling::cli
