/// Random numbers, as the formats share them.
#pragma once

#include <cstdint>
#include <optional>

#include "graph/builder.h"
#include "ops/random.h"

namespace sanderling::formats {

using Distribution = ops::Random::Distribution;
/// Without one, each load of the model draws differently.
using Seed = std::optional<std::uint64_t>;

Value* random(Builder& builder, Distribution distribution, DType dtype, Value* sizes, Seed seed);
/// Draws `count` classes, as int64, for each row of a matrix of unnormalised log-probabilities.
Value* multinomial(Builder& builder, Value* logits, Value* count, Seed seed);

}  // namespace sanderling::formats
