/// Cutting work into tiles: short enough to cancel between, long enough to repay handing out.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

#include "backends/range.h"
#include "base/checked.h"

namespace sanderling::cpu {

/// Costs are rough cycles of a core that starts two vector operations in each.
inline constexpr double kLongestTile = 250'000;
inline constexpr double kShortestTile = 8'000;

/// How many tiles work of this cost should make.
std::int64_t wanted_tiles(double cycles, int threads);

struct Box {
  Range planes;
  Range rows;
  Range columns;
};

/// Cuts planes of rows of columns, outermost axis first, so each tile is one stretch of cells.
class Grid {
 public:
  struct Options {
    double cycles_per_cell;
    int threads;
    std::int64_t granule = 1;  ///< Rows are cut at multiples of this.
    std::int64_t most_cells = std::numeric_limits<std::int64_t>::max();  ///< Or one granule.
  };
  /// No size is zero.
  Grid(const std::array<std::int64_t, 3>& sizes, const Options& options);

  std::int64_t tiles() const { return pieces_[0] * pieces_[1] * pieces_[2]; }
  Box operator[](std::int64_t tile) const;
  std::int64_t most_rows() const;
  std::int64_t most_columns() const;

  /// Calls `visit(box)` for parts of `whole`, none with more rows or columns than a tile, while it
  /// returns true.
  template <typename Visit>
  void cover(const Box& whole, const Visit& visit) const {
    const std::int64_t down = divide_up(whole.rows.count, most_rows());
    const std::int64_t across = divide_up(whole.columns.count, most_columns());
    for (std::int64_t i = 0; i < down * across; ++i) {
      Box box = {whole.planes, Range::piece(whole.rows.count, down, i / across),
                 Range::piece(whole.columns.count, across, i % across)};
      box.rows.first += whole.rows.first;
      box.columns.first += whole.columns.first;
      if (!visit(box)) return;
    }
  }

 private:
  std::array<std::int64_t, 3> units_;  // The last counts granules.
  std::array<std::int64_t, 3> pieces_ = {1, 1, 1};
  std::int64_t columns_;
  std::int64_t granule_;
};

}  // namespace sanderling::cpu
