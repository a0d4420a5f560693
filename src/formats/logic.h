/// Comparisons and booleans, as the formats share them. All of these broadcast.
#pragma once

#include "graph/builder.h"
#include "ops/logic.h"

namespace sanderling::formats {

using Relation = ops::Compare::Relation;

Value* compare(Builder& builder, Relation relation, Value* a, Value* b);
/// Compares x with a number that its type can hold.
Value* compare_with_number(Builder& builder, Relation relation, Value* x, double number);
/// a where the condition holds, and b elsewhere. Differently quantised choices give floats.
Value* select(Builder& builder, Value* condition, Value* a, Value* b);

/// These are bitwise on integers.
Value* logical_and(Builder& builder, Value* a, Value* b);
Value* logical_or(Builder& builder, Value* a, Value* b);
Value* logical_not(Builder& builder, Value* x);

}  // namespace sanderling::formats
