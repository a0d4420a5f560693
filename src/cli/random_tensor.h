#pragma once

#include <sanderling/model_info.h>

#include <random>

namespace sanderling::cli {

/// Floats are uniform in [0, 1), and 8-bit and quantised integers over their whole range. Other
/// integers are often indices or masks, so they are 0 or 1, as booleans are. Strings are empty.
/// The values are the same with every standard library.
Tensor random_tensor(const TensorInfo& input, const Shape& shape, std::mt19937_64& generator);

}  // namespace sanderling::cli
