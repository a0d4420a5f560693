/// Neighbouring steps on images, run as one.
///
/// A tile takes a few rows through every step, so the tensors between them exist only as a few rows
/// in one core's cache, and threads wait for each other once. A thread that goes on to the next
/// tile keeps the rows that the two share; any other makes them again. Each element is computed
/// just as its step alone would compute it, so the results are the same bits.
#pragma once

#include <span>
#include <vector>

#include "backends/step.h"

namespace sanderling::cpu {

inline constexpr std::size_t kMostLinks = 8;
inline constexpr std::size_t kMostLinkOperands = 8;

struct Link {
  static constexpr int kOutside = -1;
  RowWork work;
  std::int64_t scratch_bytes;
  std::int64_t images;
  std::int64_t height;
  std::int64_t row_bytes;
  /// For each operand, the earlier link that makes it, or kOutside.
  std::vector<int> sources;
};

/// The cycles that a chain of these links would save, which may be negative. A later link reads the
/// output of each but the last.
double chain_saving(std::span<const Link> links, int threads);

/// Its operands are those of all the links in turn. It ignores the ones that a link makes.
Task chain_task(std::vector<Link> links, int threads);

}  // namespace sanderling::cpu
