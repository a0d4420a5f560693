// An entry is in use while any process holds a shared flock on it, so a process that dies leaves no
// mark. Removing or replacing an entry never harms a Model that has mapped it.
#include "runtime/cache/folder.h"

#include <fcntl.h>
#include <sanderling/cache.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"
#include "runtime/cache/entry.h"

namespace sanderling {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kEntrySuffix = ".slcache";
constexpr std::size_t kKeyDigits = 16;

/// Holds a lock if one can be had at once.
class LockedFile {
 public:
  LockedFile(const fs::path& path, int kind)
      : descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)),
        is_held_by_another(descriptor >= 0 && flock(descriptor, kind | LOCK_NB) != 0 &&
                           errno == EWOULDBLOCK) {}
  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  ~LockedFile() {
    if (descriptor >= 0) close(descriptor);
  }

  const int descriptor;
  const bool is_held_by_another;
};

void require_usable(const fs::path& folder, const std::error_code& error) {
  if (!error) return;
  fail(ErrorCode::kFileAccess, "cannot use '{}' as the cache folder: {}", folder.string(),
       error.message());
}

/// The files named by a prefix, a key and a suffix, the most recently used first.
std::vector<CacheEntry> find_files(const fs::path& folder, std::string_view prefix,
                                   std::string_view suffix, std::error_code& error) {
  std::vector<CacheEntry> files;
  for (fs::directory_iterator each(folder, error); !error && each != fs::directory_iterator();
       each.increment(error)) {
    const std::string name = each->path().filename();
    struct stat status = {};
    if (name.starts_with(prefix) && name.ends_with(suffix) &&
        name.size() == prefix.size() + kKeyDigits + suffix.size() &&
        std::ranges::all_of(name.substr(prefix.size(), kKeyDigits),
                            [](unsigned char c) { return std::isxdigit(c) != 0; }) &&
        lstat(each->path().c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      const auto time = std::chrono::seconds(status.st_mtim.tv_sec) +
                        std::chrono::nanoseconds(status.st_mtim.tv_nsec);
      files.push_back({each->path(),
                       {},
                       status.st_size,
                       std::chrono::system_clock::time_point(
                           std::chrono::duration_cast<std::chrono::system_clock::duration>(time))});
    }
  }
  std::ranges::sort(files, std::greater(), &CacheEntry::last_used);
  return files;
}

bool remove_unless_in_use(const fs::path& path, std::error_code& error) {
  const LockedFile file(path, LOCK_EX);
  return !file.is_held_by_another && fs::remove(path, error);
}

/// See io::AtomicFile. A writer that lives renews its file's time with each write.
void remove_abandoned_files(const fs::path& folder) {
  constexpr std::chrono::minutes kLongestPause(10);
  std::error_code ignored;
  for (const CacheEntry& file : find_files(folder, ".", ".partial", ignored)) {
    if (std::chrono::system_clock::now() - file.last_used > kLongestPause)
      fs::remove(file.path, ignored);
  }
}

}  // namespace

fs::path cache::entry_path(const fs::path& folder, std::uint64_t key) {
  std::error_code error;
  fs::create_directories(folder, error);
  require_usable(folder, error);
  return folder / fmt::format("{:0{}x}{}", key, kKeyDigits, kEntrySuffix);
}

std::shared_ptr<const void> cache::use_entry(const fs::path& path) {
  const LockedFile file(path, LOCK_SH);
  if (file.descriptor < 0) return nullptr;
  futimens(file.descriptor, nullptr);
  // A mapping keeps the lock, and hundreds of Models would use up descriptors.
  void* page = mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.descriptor, 0);
  if (page == MAP_FAILED) return nullptr;
  return std::shared_ptr<void>(page, [](void* mapped) { munmap(mapped, 1); });
}

void cache::enforce_limit(const fs::path& folder, std::int64_t limit) {
  remove_abandoned_files(folder);
  std::error_code ignored;
  std::vector<CacheEntry> entries = find_files(folder, "", kEntrySuffix, ignored);
  std::int64_t total = 0;
  for (const CacheEntry& entry : entries) total += entry.bytes;
  for (; total > limit && !entries.empty(); entries.pop_back()) {
    if (remove_unless_in_use(entries.back().path, ignored)) total -= entries.back().bytes;
  }
}

std::vector<CacheEntry> list_cache(const fs::path& folder) {
  std::error_code error;
  std::vector<CacheEntry> entries = find_files(folder, "", kEntrySuffix, error);
  if (error != std::errc::no_such_file_or_directory) require_usable(folder, error);
  for (CacheEntry& entry : entries) {
    entry.model = cache::model_name_in(entry.path);
    entry.in_use = LockedFile(entry.path, LOCK_EX).is_held_by_another;
  }
  return entries;
}

std::vector<CacheEntry> clear_cache(const fs::path& folder) {
  std::vector<CacheEntry> removed;
  for (CacheEntry& entry : list_cache(folder)) {
    std::error_code error;
    if (remove_unless_in_use(entry.path, error)) removed.push_back(std::move(entry));
    require_usable(folder, error);
  }
  remove_abandoned_files(folder);
  return removed;
}

}  // namespace sanderling
