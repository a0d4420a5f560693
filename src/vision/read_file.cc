#include "vision/read_file.h"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace sanderling::vision {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

[[noreturn]] void fail_with_errno() {
  throw Error(ErrorCode::kFileAccess, std::generic_category().message(errno));
}

void check_size(std::uintmax_t bytes, std::size_t max_mebibytes) {
  if (bytes <= max_mebibytes << 20) return;
  fail(ErrorCode::kLimitExceeded, "it is larger than the limit of {} MiB", max_mebibytes);
}

}  // namespace

std::string read_file(const std::filesystem::path& path, std::size_t max_mebibytes,
                      const Deadline& deadline) {
  constexpr std::size_t kPiece = 1 << 16;
  const std::unique_ptr<std::FILE, CloseFile> file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail_with_errno();
  std::string bytes;
  std::error_code has_no_size;
  if (const std::uintmax_t size = std::filesystem::file_size(path, has_no_size); !has_no_size) {
    check_size(size, max_mebibytes);
    bytes.reserve(size + kPiece);
  }
  for (std::size_t count = kPiece; count == kPiece;) {
    deadline.check();
    const std::size_t start = bytes.size();
    bytes.resize(start + kPiece);
    count = std::fread(&bytes[start], 1, kPiece, file.get());
    if (std::ferror(file.get()) != 0) fail_with_errno();
    bytes.resize(start + count);
    check_size(bytes.size(), max_mebibytes);
  }
  return bytes;
}

}  // namespace sanderling::vision
