#include "analysis/diff/stretch.h"

#include <set>

namespace sanderling::diffing {

Stretch::Stretch(const Pairing& pairing, std::size_t side, const Pair& pair) {
  std::set<int> points = {pair.points[side]};
  std::set<int> boundary;
  for (std::vector pending = {pair.points[side]}; !pending.empty();) {
    const Point& point = pairing.point(side, pending.back());
    pending.pop_back();
    for (const int parent : point.parents) {
      if (!pairing.is_free(side, parent)) {
        boundary.insert(pairing.pair_of(side, parent));
      } else if (points.insert(parent).second) {
        pending.push_back(parent);
      }
    }
  }
  boundary_.assign(boundary.begin(), boundary.end());
  std::set<const Node*> seen;
  for (const int point : points) {
    for (const Node* node : pairing.point(side, point).weight_nodes) {
      if (seen.insert(node).second) steps_.push_back({node, point, true});
    }
    for (const Node* node : pairing.point(side, point).nodes) {
      if (seen.insert(node).second) steps_.push_back({node, point, false});
    }
  }
}

}  // namespace sanderling::diffing
