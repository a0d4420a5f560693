#include "runtime/cache/kept_bytes.h"

#include <array>

#include "base/error.h"
#include "base/hash.h"
#include "runtime/cache/entry.h"
#include "runtime/cache/folder.h"

namespace sanderling::cache {

KeptBytes::KeptBytes(const LoadOptions& options, std::string name)
    : name_(std::move(name)),
      key_(hash_of(std::as_bytes(std::span(name_)))),
      // Absolute, since it is written in a run, when the host may have changed folder.
      path_(std::filesystem::absolute(entry_path(options.cache_folder, key_))),
      limit_(options.cache_limit) {}

Blob KeptBytes::read(const Stop& stop) const {
  ThreadPool caller(1);
  const std::shared_ptr<const void> use = use_entry(path_);
  const std::optional<std::vector<Blob>> blobs = read_entry(path_, key_, {&caller, 1}, stop);
  return blobs && blobs->size() == 1 ? blobs->front() : Blob();
}

void KeptBytes::write(std::span<const std::byte> bytes) const {
  const std::array blobs = {Blob{bytes}};
  if (entry_bytes(blobs) > limit_) return;
  try {
    ThreadPool caller(1);
    write_entry(path_, key_, name_, blobs, {&caller, 1}, Stop());
    enforce_limit(path_.parent_path(), limit_);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kFileAccess) throw;
  }
}

}  // namespace sanderling::cache
