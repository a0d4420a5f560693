/// Shorthands for adding common nodes, for importers and passes.
#pragma once

#include "graph/builder.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"

namespace sanderling::ops {

inline const Permutation kToChannelsLast = {0, 2, 3, 1};
inline const Permutation kToChannelsFirst = {0, 3, 1, 2};

/// A constant list of int64.
Value* integers(Builder& builder, const Integers& values);
/// A constant of rank 0 that holds `value` in the given encoding.
Value* scalar(Builder& builder, double value, const Encoding& encoding);

/// The shape of x as expressions to compute with, and pass to sizes() or reshape() with the same x.
/// A constant dimension is itself, and any other is the symbol of its axis.
Dims axis_sizes(const Value* x);
/// A list of int64 given by expressions in axis_sizes(x).
Value* sizes(Builder& builder, Value* x, Dims expressions);
/// Reshapes x to expressions in axis_sizes(x).
Value* reshape(Builder& builder, Value* x, Dims expressions);
/// Removes axes of size 1. Negative axes count from the back.
Value* squeeze(Builder& builder, Value* x, const Integers& axes);
/// Adds axes of size 1, which `axes` numbers in the result. Negative axes count from the back.
Value* unsqueeze(Builder& builder, Value* x, const Integers& axes);
/// Takes [start, end) along one axis. Both are expressions in axis_sizes(x).
Value* slice(Builder& builder, Value* x, int axis, const Dim& start, const Dim& end);

/// A transpose that is glue. Importers wrap channels-first operators in these.
Value* change_layout(Builder& builder, Value* x, const Permutation& permutation);
/// The integers of x under another quantisation, or none. It adds glue only if it must.
Value* reinterpret(Builder& builder, Value* x, std::shared_ptr<const Quantization> quantization);
/// The real values of x in a quantised encoding; x itself if it has that encoding.
Value* quantize(Builder& builder, Value* x, const Encoding& encoding);

Value* clamp(Builder& builder, Value* x, float lowest, float highest);
Value* binary(Builder& builder, Binary::Function function, Value* a, Value* b);

}  // namespace sanderling::ops
