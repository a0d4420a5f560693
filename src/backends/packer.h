/// Where a back end's packed weights go, and come back from if a cache has them.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/buffer.h"

namespace sanderling {

/// Packed weights. They start on a cache line, and hold no pointer.
struct Blob {
  std::span<const std::byte> bytes = {};
  std::shared_ptr<const void> owner = nullptr;

  const std::byte* data() const { return bytes.data(); }
  std::int64_t size() const { return std::ssize(bytes); }
};

/// The same model, options and build ask for the same blobs in the same order, so a cache is just
/// the list that an earlier Packer made.
class Packer {
 public:
  /// `release_sources` is called now and then, to drop the pages that packing has read.
  explicit Packer(std::vector<Blob> stored = {}, std::function<void()> release_sources = nullptr)
      : stored_(std::move(stored)), release_sources_(std::move(release_sources)) {}

  /// The next blob, of a size above 0. Unless it is stored, `fill` writes every byte of it. Null if
  /// that returns false, or did when the list was made. Equal blobs share their memory, as when an
  /// unrolled loop or several signatures use the same weights.
  std::optional<Blob> pack(std::int64_t size, const std::function<bool(std::byte*)>& fill);

  /// Bounds the bytes of the blobs that it makes, and of all else that is counted.
  void set_limit(std::int64_t bytes) { limit_ = bytes; }
  void count(std::int64_t bytes);

  const std::vector<Blob>& blobs() const { return blobs_; }

 private:
  Blob make(std::int64_t size, const std::function<bool(std::byte*)>& fill);

  std::vector<Blob> stored_;
  std::function<void()> release_sources_;
  std::vector<Blob> blobs_;
  std::unordered_map<std::uint64_t, Blob> by_sample_;
  std::int64_t limit_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t counted_ = 0;
  Buffer slab_;
  std::int64_t used_ = 0;  // Of the slab.
  std::int64_t packed_ = 0;
  std::int64_t packed_at_release_ = 0;
};

}  // namespace sanderling
