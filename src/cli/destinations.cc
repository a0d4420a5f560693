#include "cli/destinations.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>

#include "cli/interrupt.h"
#include "cli/terminal.h"

namespace sanderling::cli {

namespace fs = std::filesystem;

namespace {

std::error_code write_new_file(const fs::path& path, std::string_view text) {
  std::FILE* file = std::fopen(path.c_str(), "wxe");
  if (file == nullptr) return {errno, std::generic_category()};
  const bool is_whole = std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
                        std::fflush(file) == 0 && fsync(fileno(file)) == 0;
  const std::error_code error(is_whole ? 0 : errno, std::generic_category());
  static_cast<void>(std::fclose(file));
  return error;
}

}  // namespace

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
  if (!fs::is_regular_file(path, ignored))
    refuse("cannot write '{}': it is not a regular file", path);
  if (fs::equivalent(path, model, ignored)) refuse("cannot write '{}': it is the model", path);
  for (const std::string& input : inputs) {
    if (fs::equivalent(path, input, ignored)) refuse("cannot write '{}': it is an input", path);
  }
}

void make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) refuse("cannot make the folder '{}': {}", path, error.message());
}

void write_file(const std::string& path, std::string_view text) {
  const GentleInterrupts gentle;
  // Following links keeps the rename from replacing one.
  const fs::path target = fs::weakly_canonical(fs::absolute(path));
  const fs::path partial =
      target.parent_path() / fmt::format(".{:08x}.partial", std::random_device()());
  std::error_code error = write_new_file(partial, text);
  if (!error) fs::rename(partial, target, error);
  if (!error) return;
  std::error_code ignored;
  fs::remove(partial, ignored);
  throw Error(ErrorCode::kFileAccess, fmt::format("cannot write '{}': {}", path, error.message()));
}

}  // namespace sanderling::cli
