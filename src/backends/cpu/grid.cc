#include "backends/cpu/grid.h"

#include <algorithm>
#include <cmath>

namespace sanderling::cpu {

std::int64_t wanted_tiles(double cycles, int threads) {
  // Spare tiles let the others take over from a thread that is late or slow.
  constexpr double kTilesPerThread = 4;
  constexpr double kMostTiles = 1e15;
  const double shared =
      threads > 1 ? std::min(threads * kTilesPerThread, cycles / kShortestTile) : 1;
  return static_cast<std::int64_t>(
      std::clamp(std::max(std::ceil(cycles / kLongestTile), shared), 1.0, kMostTiles));
}

Grid::Grid(const std::array<std::int64_t, 3>& sizes, const Options& options)
    : units_{sizes[0], sizes[1], divide_up(sizes[2], options.granule)},
      columns_(sizes[2]),
      granule_(options.granule) {
  const auto cells = static_cast<double>(sizes[0] * sizes[1] * sizes[2]);
  std::int64_t inner = units_[0] * units_[1] * units_[2];
  const std::int64_t wanted = wanted_tiles(cells * options.cycles_per_cell, options.threads);
  const std::int64_t most =
      std::max<std::int64_t>(std::min(divide_up(inner, wanted), options.most_cells / granule_), 1);
  for (std::size_t axis = 0; axis < units_.size(); ++axis) {
    inner /= units_[axis];
    if (inner > most) {
      pieces_[axis] = units_[axis];
      continue;
    }
    std::int64_t pieces = divide_up(units_[axis], most / inner);
    if (pieces > 1 && tiles() == 1) pieces = round_up(pieces, options.threads);
    pieces_[axis] = std::min(pieces, units_[axis]);
    return;
  }
}

Box Grid::operator[](std::int64_t tile) const {
  if (tiles() == 1) return {{0, units_[0]}, {0, units_[1]}, {0, columns_}};
  const std::int64_t line = tile / pieces_[2];
  const Range granules = Range::piece(units_[2], pieces_[2], tile % pieces_[2]);
  const std::int64_t first = granules.first * granule_;
  return {Range::piece(units_[0], pieces_[0], line / pieces_[1]),
          Range::piece(units_[1], pieces_[1], line % pieces_[1]),
          {first, std::min(granules.count * granule_, columns_ - first)}};
}

std::int64_t Grid::most_rows() const { return divide_up(units_[1], pieces_[1]); }

std::int64_t Grid::most_columns() const {
  return std::min(divide_up(units_[2], pieces_[2]) * granule_, columns_);
}

}  // namespace sanderling::cpu
