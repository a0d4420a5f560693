#pragma once

#include <cstdint>

namespace sanderling {

struct Range {
  std::int64_t first;
  std::int64_t count;

  std::int64_t end() const { return first + count; }
  /// The same stretch in units of which each of its own holds `size`.
  Range times(std::int64_t size) const { return {first * size, count * size}; }

  /// Piece `index` of `size` cut into `pieces` that differ by at most one. The longer pieces are
  /// spread out, so that each thread's stretch gets its share of them.
  static Range piece(std::int64_t size, std::int64_t pieces, std::int64_t index) {
    if (pieces == 1) return {0, size};
    const auto start = [&](std::int64_t i) {
      return static_cast<std::int64_t>(static_cast<__int128>(size) * i / pieces);
    };
    const std::int64_t first = start(index);
    return {first, start(index + 1) - first};
  }
};

}  // namespace sanderling
