/// Keeping precision through a decomposition.
#pragma once

#include "graph/builder.h"

namespace sanderling::formats {

/// x as float32 if it is a narrower float, so that a chain of steps rounds only at its end.
Value* widen_float(Builder& builder, Value* x);
/// x as float64 if it holds integers, for a function of real numbers.
Value* as_real(Builder& builder, Value* x);

/// log(sum(exp(x))) for an x whose greatest element along the axes is 0. It keeps its precision
/// when that element all but makes the sum, as for a confident classifier.
Value* log_sum_exp_of_shifted(Builder& builder, Value* x, Value* axes, bool keep_dims = true);

}  // namespace sanderling::formats
