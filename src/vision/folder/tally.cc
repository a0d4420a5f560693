#include "vision/folder/tally.h"

#include <algorithm>

namespace sanderling::vision {
namespace {

constexpr std::array kStages = {&StageTimes::decode, &StageTimes::preprocess,
                                &StageTimes::inference, &StageTimes::postprocess};
constexpr std::size_t kMostConfusions = 10;

}  // namespace

void Tally::add(const std::vector<Prediction>& ranked, std::int64_t truth,
                const StageTimes& times) {
  ++totals_.images;
  for (const auto stage : kStages) totals_.times.*stage += times.*stage;
  if (truth == kNoClass) return;
  ++totals_.with_truth;
  const std::int64_t best = ranked[0].index;
  if (std::abs(best - truth) <= 1) ++by_offset_[best - truth + 1];
  if (best != truth) ++confusions_[{truth, best}];
  has_top_five_ = std::ssize(ranked) >= std::min<std::int64_t>(5, classes_);
  in_top_five_ += std::ranges::count(
      std::span(ranked).first(std::min<std::size_t>(5, ranked.size())), truth, &Prediction::index);
}

FolderSummary Tally::summary(const ClassNames& names, std::chrono::nanoseconds elapsed,
                             Notices notices) const {
  FolderSummary summary = totals_;
  summary.notices = std::move(notices);
  if (summary.images == 0) return summary;
  summary.images_per_second =
      static_cast<double>(summary.images) / std::chrono::duration<double>(elapsed).count();
  for (const auto stage : kStages) summary.times.*stage /= summary.images;
  if (summary.with_truth == 0) return summary;

  const auto share = [&](std::int64_t count) {
    return static_cast<double>(count) / static_cast<double>(summary.with_truth);
  };
  summary.top1 = share(by_offset_[1]);
  if (has_top_five_) summary.top5 = share(in_top_five_);
  for (const int side : {0, 2}) {
    if (by_offset_[side] < 3 || share(by_offset_[side]) < 0.3 ||
        by_offset_[side] < 5 * by_offset_[1])
      continue;
    summary.notices.push_back(
        fmt::format("{:.0f}% of the predictions are one class {} the truth; check whether "
                    "the truth and the labels both count a background class",
                    100 * share(by_offset_[side]), side == 0 ? "below" : "above"));
  }
  for (const auto& [classes, count] : confusions_)
    summary.confusions.push_back(
        {names.name_of(classes.first), names.name_of(classes.second), count});
  std::ranges::stable_sort(summary.confusions, std::greater(), &Confusion::count);
  summary.confusions.resize(std::min(kMostConfusions, summary.confusions.size()));
  return summary;
}

}  // namespace sanderling::vision
