/// Says why a pair diverges, and which operators are to blame.
#pragma once

#include "analysis/diff/inquiry.h"

namespace sanderling::diffing {

/// The first cause that holds. docs/diff.md lists them.
Divergence explain(const Inquiry& inquiry);

/// A quantised range is too narrow or too wide: clipping to it and rounding explain the error.
Finding blame_range(const Inquiry& inquiry);
/// The two sides quantise in different ways, or one has narrower numbers.
Finding blame_quantization(const Inquiry& inquiry);
/// One side acts as the other would on an image whose channels are rescaled or reversed.
Finding blame_normalization(const Inquiry& inquiry);
/// One side has an activation that the other lacks.
Finding blame_lone_activation(const Inquiry& inquiry);
/// Among a side's activations, there is one whose exchange ends the error.
Finding blame_swapped_activation(const Inquiry& inquiry, std::size_t side);

}  // namespace sanderling::diffing
