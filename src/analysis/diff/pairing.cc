#include "analysis/diff/pairing.h"

namespace sanderling::diffing {

std::string_view to_string(Method method) {
  constexpr std::array kNames = {"hand", "name", "values", "structure"};
  return kNames[static_cast<std::size_t>(method)];
}

Pairing::Pairing(Traces& traces) : traces_(traces) { assign({}); }

void Pairing::add(Pair pair) {
  for (const std::size_t side : {kA, kB}) {
    if (pair.points[side] == kNone || !is_free(side, pair.points[side])) return;
  }
  for (const std::size_t side : {kB, kA}) {
    Point& own = traces_[side].points[pair.points[side]];
    const Point& twin = point(1 - side, pair);
    if (!own.value && own.encoding.dtype == twin.encoding.dtype) {
      own.encoding = twin.encoding;
      own.grid = twin.grid;
    }
    if (own.role != Role::kInner && pair.role != Role::kOutput) pair.role = own.role;
    places_[side][pair.points[side]] = static_cast<int>(pairs_.size());
  }
  pairs_.push_back(std::move(pair));
}

void Pairing::assign(std::vector<Pair> pairs) {
  pairs_.clear();
  for (const std::size_t side : {kA, kB}) places_[side].assign(size(side), kNone);
  for (Pair& pair : pairs) add(std::move(pair));
}

int Pairing::pair_holding(std::size_t side, int place) const {
  while (is_free(side, place) && point(side, place).is_duplicate())
    place = point(side, place).parents[0];
  return pair_of(side, place);
}

Reals Pairing::reals(std::size_t side, const Pair& pair, const Stop& stop) const {
  Reals reals = point(side, pair).reals(stop);
  return side == kB && have_one_size(pair) ? pair.layout.to_a(std::move(reals)) : reals;
}

}  // namespace sanderling::diffing
