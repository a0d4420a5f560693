#include "analysis/diff/match_structure.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>

#include "analysis/diff/likeness.h"
#include "analysis/diff/nodes.h"
#include "ops/elementwise.h"

namespace sanderling::diffing {
namespace {

/// These keep the search near the pairs that there are, and so its time linear.
constexpr std::size_t kMostProducts = 3;
constexpr std::size_t kMostAnchors = 16;
constexpr int kMostSteps = 24;
constexpr double kMostUnlikeness = 0.9;
/// After a fault, a point may by chance be more like its twin's activation than like its twin.
constexpr double kLoneActivationPenalty = 0.15;

/// How a free point follows from the pairs before it.
struct Descent {
  std::set<int> anchors = {};  ///< The pairs, each as its original in A.
  std::set<const Node*> products = {};
  int steps = 0;
  bool is_activated = false;

  bool operator==(const Descent&) const = default;
};

struct GroupKey {
  int products;
  std::set<int> anchors;
  auto operator<=>(const GroupKey&) const = default;
};
using Group = std::array<std::set<int>, 2>;

/// The size of the weights of the point's last product, or 0.
std::int64_t weight_count(const Point& point) {
  std::int64_t count = 0;
  for (const Node* node : point.nodes) {
    if (!is_product(*node)) continue;
    count = 1;
    for (const Dim& size : node->input(1)->shape()) count *= size.is_constant() ? size.value() : 0;
  }
  return count;
}

/// A new pair changes only the groups just behind it, and only those are tried again.
class StructureSearch {
 public:
  StructureSearch(Pairing& pairing, const Stop& stop) : pairing_(pairing), stop_(stop) {
    for (const std::size_t side : {kA, kB}) {
      descents_[side].resize(pairing.size(side));
      for (int place = 0; place < pairing.size(side); ++place) update(side, place);
    }
  }

  /// Gives whether it found any pair.
  bool advance() {
    const std::size_t known = pairing_.pairs().size();
    if (!try_groups(untried_by_likeness_, &StructureSearch::pair_by_likeness) &&
        !try_groups(untried_by_weights_, &StructureSearch::pair_by_weights))
      return false;
    for (const std::size_t side : {kA, kB}) {
      std::set<int> pending;
      for (const Pair& pair : std::span(pairing_.pairs()).subspan(known))
        pending.insert(pair.points[side]);
      while (!pending.empty()) {
        const int place = pending.extract(pending.begin()).value();
        const std::vector<int>& children = pairing_.point(side, place).children;
        if (update(side, place) || !pairing_.is_free(side, place))
          pending.insert(children.begin(), children.end());
      }
    }
    return true;
  }

 private:
  /// Once a group gives a pair, those with more products wait for the next round.
  bool try_groups(std::set<GroupKey>& untried, bool (StructureSearch::*method)(const Group&)) {
    std::optional<int> products;
    while (!untried.empty() && !(products && untried.begin()->products > *products)) {
      const GroupKey key = untried.extract(untried.begin()).value();
      if ((this->*method)(groups_[key])) products = key.products;
    }
    return products.has_value();
  }

  /// Moves a point to the group that it now belongs in. Gives whether its descent changed.
  bool update(std::size_t side, int place) {
    std::optional<Descent>& descent = descents_[side][place];
    std::optional<Descent> next =
        pairing_.is_free(side, place) ? descent_of(side, place) : std::nullopt;
    if (next == descent) return false;
    const auto is_grouped = [&] {
      return descent && !descent->anchors.empty() && !pairing_.point(side, place).is_copy;
    };
    if (is_grouped()) reopen_group(*descent)[side].erase(place);
    descent = std::move(next);
    if (is_grouped()) reopen_group(*descent)[side].insert(place);
    return true;
  }

  Group& reopen_group(const Descent& descent) {
    const GroupKey key = {static_cast<int>(descent.products.size()), descent.anchors};
    untried_by_likeness_.insert(key);
    untried_by_weights_.insert(key);
    return groups_[key];
  }

  std::optional<Descent> descent_of(std::size_t side, int place) const {
    const Point& point = pairing_.point(side, place);
    Descent descent;
    for (const int parent : point.parents) {
      if (const int pair = pairing_.pair_of(side, parent); pair != kNone) {
        descent.anchors.insert(pairing_.trace(kA).original(pairing_.pairs()[pair].points[kA]));
        continue;
      }
      const std::optional<Descent>& before = descents_[side][parent];
      if (!before) return std::nullopt;
      descent.anchors.insert(before->anchors.begin(), before->anchors.end());
      descent.products.insert(before->products.begin(), before->products.end());
      descent.is_activated |= before->is_activated;
      descent.steps = std::max(descent.steps, before->steps + 1);
    }
    for (const Node* node : point.nodes) {
      if (is_product(*node)) descent.products.insert(node);
      descent.is_activated |= node->op.as<ops::Unary>() != nullptr;
    }
    if (descent.products.size() > kMostProducts || descent.anchors.size() > kMostAnchors ||
        descent.steps > kMostSteps)
      return std::nullopt;
    return descent;
  }

  const Likeness& likeness(int a, int b) {
    const auto [known, is_new] = likenesses_.try_emplace({a, b});
    if (is_new) known->second = likeness_of(pairing_.point(kA, a), pairing_.point(kB, b));
    stop_.check();
    return known->second;
  }

  /// A quantised range may do an activation's work.
  bool has_lone_activation(int a, int b) const {
    return descents_[kA][a]->is_activated != descents_[kB][b]->is_activated &&
           !pairing_.point(kA, a).grid.quantization && !pairing_.point(kB, b).grid.quantization;
  }

  /// Takes the best pair only. A tie goes to the later points.
  bool pair_by_likeness(const Group& group) {
    std::optional<Pair> best;
    double least = kMostUnlikeness + kLoneActivationPenalty;
    for (const int a : group[kA]) {
      for (const int b : group[kB]) {
        const Likeness& found = likeness(a, b);
        const double cost =
            found.unlikeness() + (has_lone_activation(a, b) ? kLoneActivationPenalty : 0);
        if (!(found.unlikeness() <= kMostUnlikeness && cost <= least)) continue;
        least = cost;
        best = Pair{{a, b}, Method::kStructure, found.layout};
      }
    }
    if (best) pairing_.add(*best);
    return best.has_value();
  }

  /// A gross fault leaves the values unrelated, or even the sizes different.
  bool pair_by_weights(const Group& group) {
    const auto with_weights = [&](std::size_t side, std::int64_t count) {
      std::vector<int> found(group[side].begin(), group[side].end());
      std::erase_if(found, [&](int x) { return weight_count(pairing_.point(side, x)) != count; });
      return found;
    };
    return std::ranges::any_of(group[kA], [&](int a) {
      const std::int64_t count = weight_count(pairing_.point(kA, a));
      if (count == 0 || with_weights(kA, count).size() != 1) return false;
      const std::vector<int> in_b = with_weights(kB, count);
      if (in_b.size() == 1) pairing_.add(pair_up(pairing_, a, in_b[0], Method::kStructure));
      return in_b.size() == 1;
    });
  }

  Pairing& pairing_;
  const Stop& stop_;
  std::array<std::vector<std::optional<Descent>>, 2> descents_;  // By point.
  std::map<GroupKey, Group> groups_;
  std::set<GroupKey> untried_by_likeness_;
  std::set<GroupKey> untried_by_weights_;
  std::map<std::pair<int, int>, Likeness> likenesses_;
};

}  // namespace

void match_by_structure(Pairing& pairing, const Stop& stop) {
  StructureSearch search(pairing, stop);
  while (search.advance()) stop.check();
}

}  // namespace sanderling::diffing
