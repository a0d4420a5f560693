/// Makes a tensor fit an input that lays out or encodes the same values in another way.
#pragma once

#include <sanderling/model_info.h>

#include <array>

#include "base/stop.h"
#include "graph/type.h"

namespace sanderling::diffing {

Encoding encoding_of(const TensorInfo& input);

struct Offer {
  TensorView tensor;
  /// It is encoded as the first of these that has its type. Either may be null.
  std::array<const TensorInfo*, 2> meant_for;
  /// It holds real numbers that were drawn to suit the inputs, whatever their types.
  bool is_drawn = false;
};

/// A copy, which the input takes. Throws kWrongShape or kWrongType if there is none.
Tensor adapt(const Offer& offer, const TensorInfo& input, const Stop& stop);

}  // namespace sanderling::diffing
