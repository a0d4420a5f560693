#pragma once

#include "analysis/diff/pairing.h"

namespace sanderling::diffing {

/// Pairs the free points whose relative error is within a limit, the closest first. It passes over
/// copies, and tensors of one value throughout.
void match_by_values(Pairing& pairing, double limit, const Stop& stop);

}  // namespace sanderling::diffing
