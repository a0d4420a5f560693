#pragma once

#include <array>
#include <map>

#include "vision/folder/class_finder.h"

namespace sanderling::vision {

/// Sums results up, in memory that does not grow with their number.
class Tally {
 public:
  explicit Tally(std::int64_t classes) : classes_(classes) {}

  void add_failure() { ++totals_.failed; }
  /// `truth` may be kNoClass.
  void add(const std::vector<Prediction>& ranked, std::int64_t truth, const StageTimes& times);
  FolderSummary summary(const ClassNames& names, std::chrono::nanoseconds elapsed,
                        Notices notices) const;

 private:
  std::int64_t classes_;
  FolderSummary totals_;
  bool has_top_five_ = true;  // A model's own Postprocess may give fewer.
  std::int64_t in_top_five_ = 0;
  /// How often the best class was one below the truth, the truth, and one above.
  std::array<std::int64_t, 3> by_offset_ = {};
  std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> confusions_;
};

}  // namespace sanderling::vision
