#include "analysis/diff/inquiry.h"

namespace sanderling::diffing {

int Inquiry::maker(std::size_t side) const {
  int found = pair.makers[side];
  while (pairing.point(side, found).is_copy &&
         pairing.is_free(side, pairing.point(side, found).parents[0]))
    found = pairing.point(side, found).parents[0];
  return found;
}

Divergence Inquiry::blame(std::string cause, std::string message, int a, int b) const {
  return {static_cast<std::size_t>(place), pairing.point(kA, a == kNone ? maker(kA) : a).source,
          pairing.point(kB, b == kNone ? maker(kB) : b).source, std::move(cause),
          std::move(message)};
}

}  // namespace sanderling::diffing
