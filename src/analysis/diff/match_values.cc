#include "analysis/diff/match_values.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "analysis/diff/likeness.h"

namespace sanderling::diffing {
namespace {

/// Of the points of B with a like size and norm, only this many at the nearest depth are tried.
constexpr std::size_t kMostTried = 32;

struct Outline {
  std::size_t size;
  double band;   ///< Norms within the limit of each other lie in one band, or in neighbours.
  double depth;  ///< From 0 to 1.
  double norm;
  int point;

  auto operator<=>(const Outline&) const = default;
};

/// Sorted.
std::vector<Outline> outlines_of(const Pairing& pairing, std::size_t side, double limit,
                                 const Stop& stop) {
  std::vector<Outline> outlines;
  for (int place = 0; place < pairing.size(side); ++place) {
    const Point& point = pairing.point(side, place);
    if (!pairing.is_free(side, place) || point.is_copy || point.role == Role::kInput) continue;
    const Reals reals = point.reals(stop);
    if (interval_of(reals).span() == 0) continue;
    const double norm = root_mean_square(reals);
    outlines.push_back({reals.size(), std::floor(std::log(norm) / std::log(1 - limit)),
                        static_cast<double>(place) / pairing.size(side), norm, place});
  }
  std::ranges::sort(outlines, std::less());
  return outlines;
}

std::vector<Outline> worth_trying(const Outline& a, const std::vector<Outline>& in_b,
                                  double limit) {
  constexpr auto kReach = static_cast<std::ptrdiff_t>(kMostTried);
  std::vector<Outline> near;
  for (const double band : {a.band - 1, a.band, a.band + 1}) {
    const std::ptrdiff_t middle =
        std::ranges::lower_bound(in_b, Outline{a.size, band, a.depth}, std::less()) - in_b.begin();
    for (auto place = std::max<std::ptrdiff_t>(middle - kReach, 0);
         place < std::min(middle + kReach, std::ssize(in_b)); ++place) {
      const Outline& b = in_b[place];
      if (b.size == a.size && b.band == band &&
          std::min(a.norm, b.norm) >= (1 - limit) * std::max(a.norm, b.norm))
        near.push_back(b);
    }
  }
  std::ranges::sort(near, {}, [&](const Outline& b) { return std::abs(a.depth - b.depth); });
  near.resize(std::min(near.size(), kMostTried));
  return near;
}

}  // namespace

void match_by_values(Pairing& pairing, double limit, const Stop& stop) {
  std::vector<std::pair<double, Pair>> candidates;
  const std::vector<Outline> in_b = outlines_of(pairing, kB, limit, stop);
  for (const Outline& a : outlines_of(pairing, kA, limit, stop)) {
    for (const Outline& b : worth_trying(a, in_b, limit)) {
      stop.check();
      const Likeness likeness = likeness_of(pairing.point(kA, a.point), pairing.point(kB, b.point));
      if (likeness.error > 2 * limit || likeness.correlation < 1 - limit) continue;
      const Pair pair = {{a.point, b.point}, Method::kValues, likeness.layout};
      const double error =
          Sums::of(pairing.reals(kA, pair, stop), pairing.reals(kB, pair, stop)).relative_error();
      if (error <= limit) candidates.emplace_back(error, pair);
    }
  }
  // A tie goes to the later points: an activation that changed nothing belongs with its operator.
  std::ranges::sort(candidates, {}, [](const auto& each) {
    return std::tuple(each.first, -each.second.points[kA], -each.second.points[kB]);
  });
  for (auto& [error, pair] : candidates) pairing.add(std::move(pair));
}

}  // namespace sanderling::diffing
