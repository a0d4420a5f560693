#include "backends/packer.h"

#include <algorithm>
#include <cstring>

#include "base/checked.h"
#include "base/error.h"
#include "base/hash.h"

namespace sanderling {
namespace {

constexpr std::int64_t kBytesBetweenReleases = 1 << 20;
/// Beyond this much, blobs share slabs. Those get huge pages, which are quicker to fault in and to
/// stream through, and the part that is never touched takes no memory.
constexpr std::int64_t kSmallModel = 1 << 20;
constexpr std::int64_t kSlab = 32 << 20;

/// Of the two ends alone, which nearly always tell blobs apart.
std::uint64_t hash_sample(std::span<const std::byte> bytes) {
  const std::size_t count = std::min<std::size_t>(bytes.size(), 1024);
  return 3 * hash_of(bytes.first(count)) + hash_of(bytes.last(count)) + bytes.size();
}

}  // namespace

std::optional<Blob> Packer::pack(std::int64_t size, const std::function<bool(std::byte*)>& fill) {
  const std::size_t index = blobs_.size();
  if (index < stored_.size() && (stored_[index].size() == size || stored_[index].size() == 0)) {
    blobs_.push_back(stored_[index]);
  } else {
    stored_.clear();
    blobs_.push_back(make(size, fill));
    if (release_sources_ && packed_ - packed_at_release_ >= kBytesBetweenReleases) {
      release_sources_();
      packed_at_release_ = packed_;
    }
  }
  return blobs_.back().size() > 0 ? std::optional(blobs_.back()) : std::nullopt;
}

void Packer::count(std::int64_t bytes) {
  if (bytes > limit_ - counted_) {
    fail(ErrorCode::kLimitExceeded,
         "the model reuses its weights so often that they pass the limit of {} bytes", limit_);
  }
  counted_ += bytes;
}

Blob Packer::make(std::int64_t size, const std::function<bool(std::byte*)>& fill) {
  count(size);
  packed_ += size;
  if (size > slab_.size() - used_) {
    slab_ = Buffer(packed_ <= kSmallModel ? size : std::max(size, kSlab));
    used_ = 0;
  }
  std::byte* first = slab_.data() + used_;
  if (!fill(first)) return {};
  const std::span<const std::byte> bytes(first, size);
  Blob& known = by_sample_[hash_sample(bytes)];
  if (known.size() == size && std::memcmp(known.data(), first, size) == 0) {
    counted_ -= size;
  } else {
    known = {bytes, slab_.owner()};
    used_ += round_up(size, kCacheLine);
  }
  return known;
}

}  // namespace sanderling
