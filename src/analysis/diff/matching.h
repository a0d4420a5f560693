/// Finds all the pairs, by each method in turn. docs/diff.md gives the order.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/diff/feeding.h"
#include "analysis/diff/pairing.h"

namespace sanderling::diffing {

/// Throws kUnknownName for a pair by hand that does not exist, and kInvalidArgument if nothing
/// pairs. Gives notices of what it guessed or left out.
std::vector<std::string> find_pairs(Pairing& pairing, std::array<Side, 2>& sides,
                                    const Feeder& feeder, const DiffOptions& options,
                                    const Stop& stop);

/// An output that one of two models lacks, unless the caller has paired outputs by hand.
std::optional<Divergence> find_missing_output(const Pairing& pairing);

}  // namespace sanderling::diffing
