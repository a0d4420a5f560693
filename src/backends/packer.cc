#include "backends/packer.h"

#include <algorithm>

#include "base/checked.h"

namespace sanderling {
namespace {

constexpr std::int64_t kBytesBetweenReleases = 1 << 20;
/// Beyond this much, blobs share slabs. Those get huge pages, which are quicker to fault in and to
/// stream through, and the part that is never touched takes no memory.
constexpr std::int64_t kSmallModel = 1 << 20;
constexpr std::int64_t kSlab = 32 << 20;

}  // namespace

std::optional<Blob> Packer::pack(std::int64_t size, const std::function<bool(std::byte*)>& fill) {
  const std::size_t index = blobs_.size();
  if (index < stored_.size() && (stored_[index].size() == size || stored_[index].size() == 0)) {
    blobs_.push_back(stored_[index]);
  } else {
    stored_.clear();
    std::byte* first = allocate(size);
    blobs_.push_back(fill(first) ? Blob{{first, first + size}, slab_.owner()} : Blob());
    if (release_sources_ && packed_ - packed_at_release_ >= kBytesBetweenReleases) {
      release_sources_();
      packed_at_release_ = packed_;
    }
  }
  return blobs_.back().size() > 0 ? std::optional(blobs_.back()) : std::nullopt;
}

std::byte* Packer::allocate(std::int64_t size) {
  packed_ += size;
  if (size > slab_.size() - used_) {
    slab_ = Buffer(packed_ <= kSmallModel ? size : std::max(size, kSlab));
    used_ = 0;
  }
  std::byte* first = slab_.data() + used_;
  used_ += round_up(size, kCacheLine);
  return first;
}

}  // namespace sanderling
