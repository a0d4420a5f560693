/// Says why a pair diverges, and which operators are to blame.
#pragma once

#include <sanderling/diff.h>

#include "analysis/diff/measure.h"

namespace sanderling::diffing {

Divergence explain(Examiner& examiner, int pair, const PairFacts& facts, const Evidence& evidence);

}  // namespace sanderling::diffing
