#include "io/atomic_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "base/error.h"

namespace sanderling::io {
namespace {

void require_success(bool succeeded) {
  if (!succeeded) fail(ErrorCode::kFileAccess, "{}", std::generic_category().message(errno));
}

/// Makes a rename last. Some file systems cannot, and the file is whole either way.
void sync_folder(const std::filesystem::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

}  // namespace

AtomicFile::AtomicFile(const std::filesystem::path& path) {
  std::error_code error;
  // Following links keeps the rename from replacing one.
  path_ = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  if (error || path_.empty()) fail(ErrorCode::kFileAccess, "it is not a usable path");
  struct stat old = {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) fail(ErrorCode::kFileAccess, "it is not a regular file");
  std::random_device random;
  partial_ = path_.parent_path() / fmt::format(".{:08x}{:08x}.partial", random(), random());
  descriptor_ = open(partial_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                     exists ? old.st_mode & ACCESSPERMS : DEFFILEMODE);
  require_success(descriptor_ >= 0);
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (!partial_.empty()) unlink(partial_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes, const Stop& stop) {
  constexpr std::size_t kPiece = 1 << 18;
  while (!bytes.empty()) {
    stop.check();
    const ssize_t written = ::write(descriptor_, bytes.data(), std::min(bytes.size(), kPiece));
    require_success(written >= 0 || errno == EINTR);
    bytes = bytes.subspan(std::max<ssize_t>(written, 0));
  }
}

void AtomicFile::commit(const Stop& stop) {
  require_success(fsync(descriptor_) == 0);
  stop.check();
  require_success(rename(partial_.c_str(), path_.c_str()) == 0);
  partial_.clear();
  sync_folder(path_.parent_path());
}

}  // namespace sanderling::io
