/// Takes back the guesses that what follows them proves wrong.
#pragma once

#include "analysis/diff/pairing.h"
#include "analysis/diff/side.h"

namespace sanderling::diffing {

/// The pairs must be in order, and stay so.
void drop_false_pairs(Pairing& pairing, std::array<Side, 2>& sides, const Stop& stop);

}  // namespace sanderling::diffing
