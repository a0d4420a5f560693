/// Exchanging a transpose with the reshape that follows it.
#pragma once

#include <optional>

#include "graph/dim.h"
#include "graph/op.h"

namespace sanderling::passes {

/// Whether transposing a tensor of this shape moves only axes of size 1, and so no element.
bool moves_nothing(const Dims& shape, const Permutation& permutation);

/// Transpose by `inner`, reshape to `shape`, then transpose by `outer`.
struct Regrouping {
  Permutation inner;
  Dims shape;
  Permutation outer;
};

/// Restates "transpose `input` by `permutation`, then reshape to `output`" with as much of the
/// transposing as possible done last. `inner` moves elements only where the reshape joins axes that
/// are not neighbours in the input, as in a channel shuffle. Nothing if it cannot prove which axes
/// become which.
std::optional<Regrouping> regroup(const Dims& input, const Permutation& permutation,
                                  const Dims& output);

}  // namespace sanderling::passes
