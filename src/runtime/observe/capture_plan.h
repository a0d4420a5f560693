/// How a Program's run yields the selected values of its imported graph. Most are held by values of
/// the optimised graph, perhaps in another layout. The rest were fused away, and are recomputed
/// from the nearest held ones as soon as those exist.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/observe/segment.h"
#include "runtime/observe/selection.h"

namespace sanderling {

struct CapturePlan {
  CapturePlan(const Program& program, const Selection& selection);

  std::vector<std::string> patterns;  ///< Of the Selection that it was made for.
  std::set<std::size_t> matched;      ///< The patterns that match here or in a region.
  bool has_deferred = false;          ///< If so, a run may bring further names.
  std::set<std::string_view> names;   ///< Of all the imported graph's values.

  /// By id in the optimised graph: the imported values to be had from it.
  std::vector<std::vector<Origin>> holdings;
  /// These two are by id in the imported graph.
  std::vector<bool> is_wanted;
  std::vector<std::vector<std::size_t>> readers;  ///< Places in `segments`.
  std::vector<const Value*> constants;            ///< Wanted, and the same in every run.
  std::vector<Segment> segments;
};

}  // namespace sanderling
