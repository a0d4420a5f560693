/// Which point of A is the twin of which point of B.
#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "analysis/diff/layout.h"
#include "analysis/diff/run_trace.h"

namespace sanderling::diffing {

/// Arrays of two go by side.
inline constexpr std::size_t kA = 0;
inline constexpr std::size_t kB = 1;
inline char letter_of(std::size_t side) { return side == kA ? 'A' : 'B'; }

using Traces = std::array<RunTrace, 2>;

enum class Method { kHand, kName, kValues, kStructure };
std::string_view to_string(Method method);

struct Pair {
  std::array<int, 2> points;
  Method method;
  Layout layout = {};
  /// The points whose operators compute them, but for a quantiser that follows.
  std::array<int, 2> makers = points;
  Role role = Role::kInner;
};

/// A point is in one pair at most.
class Pairing {
 public:
  /// The traces must outlive it.
  explicit Pairing(Traces& traces);

  const RunTrace& trace(std::size_t side) const { return traces_[side]; }
  const Point& point(std::size_t side, int place) const { return traces_[side].points[place]; }
  const Point& point(std::size_t side, const Pair& pair) const {
    return point(side, pair.points[side]);
  }
  int size(std::size_t side) const { return static_cast<int>(traces_[side].points.size()); }
  const std::vector<Pair>& pairs() const { return pairs_; }
  /// The place in pairs() of the one that a point is in, or kNone.
  int pair_of(std::size_t side, int point) const { return places_[side][point]; }
  /// Like pair_of(), but a free point that is a duplicate gives its original's pair.
  int pair_holding(std::size_t side, int place) const;
  bool is_free(std::size_t side, int point) const { return pair_of(side, point) == kNone; }

  /// It does nothing if either point is taken or is kNone. Recorded integers take on the
  /// quantisation of their twin.
  void add(Pair pair);
  /// Puts these pairs in the place of all, in this order.
  void assign(std::vector<Pair> pairs);

  /// A pair's values on one side, in the order of A's elements.
  Reals reals(std::size_t side, const Pair& pair, const Stop& stop) const;
  bool have_one_size(const Pair& pair) const {
    return point(kA, pair).tensor.size() == point(kB, pair).tensor.size();
  }

 private:
  Traces& traces_;
  std::vector<Pair> pairs_;
  std::array<std::vector<int>, 2> places_;
};

}  // namespace sanderling::diffing
