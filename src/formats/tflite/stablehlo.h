/// What the rules for StableHLO's operators share.
#pragma once

#include <cstdint>
#include <optional>

#include "formats/tflite/operator.h"
#include "ops/elementwise.h"

namespace sanderling::tflite {

/// A list from the options, with at most two entries for each axis of a tensor.
Integers hlo_list(const flatbuffers::Vector<std::int64_t>* list);
/// The axes below `rank` that the list does not name. It must name each at most once.
Integers other_axes(const Integers& axes, std::int64_t rank);
Integers joined(Integers first, const Integers& second);

/// The one operator that a subgraph applies to its two inputs: a sum, product, maximum or minimum.
/// Nothing if it gives its second input as it is. Any other body is refused.
std::optional<ops::Binary::Function> body_function(const Operator& op, std::int64_t subgraph);

/// Puts an element before and after each axis. A negative amount removes elements.
Value* pad_axes(Builder& builder, Value* x, const Integers& before, const Integers& after,
                Value* element);

}  // namespace sanderling::tflite
