/// Products that are written with matrix products.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "graph/builder.h"

namespace sanderling::formats {

/// A matrix product in which either operand may be a vector. See Node::result for `result`.
Value* multiply_matrices(Builder& builder, Value* a, Value* b,
                         const std::optional<Encoding>& result = {});

/// Einstein summation, as in NumPy.
Value* einsum(Builder& builder, std::string equation, std::span<Value* const> operands);

}  // namespace sanderling::formats
