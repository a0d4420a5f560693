/// A Profile and a Diff refer to their steps and pairs by place, and callers may have edited them.
#pragma once

#include <sanderling/diff.h>
#include <sanderling/profile.h>

#include <cstddef>

#include "base/error.h"

namespace sanderling::reports {

inline void check_places(const Profile& profile) {
  for (const TimelineEntry& entry : profile.timeline) {
    if (entry.step >= profile.steps.size()) {
      fail(ErrorCode::kInvalidArgument, "the profile's timeline refers to step {}, but it has {}",
           entry.step, profile.steps.size());
    }
  }
}

inline void check_places(const Diff& diff) {
  const auto check = [&](std::size_t place) {
    if (place >= diff.pairs.size()) {
      fail(ErrorCode::kInvalidArgument, "the diff refers to pair {}, but it has {}", place,
           diff.pairs.size());
    }
  };
  if (diff.first_divergence) check(diff.first_divergence->pair);
  for (const std::size_t place : diff.ranking) check(place);
}

}  // namespace sanderling::reports
