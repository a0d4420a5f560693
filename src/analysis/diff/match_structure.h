#pragma once

#include "analysis/diff/pairing.h"

namespace sanderling::diffing {

/// Works forward from the pairs there are. Points that follow from the same pairs by as many
/// products are twins if their values are related, or else if their operators have as many weights.
void match_by_structure(Pairing& pairing, const Stop& stop);

}  // namespace sanderling::diffing
