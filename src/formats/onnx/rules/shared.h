/// What the float operators share with their quantised forms. `result` is as in Node::result.
#pragma once

#include <optional>

#include "formats/onnx/rules.h"
#include "ops/pool.h"

namespace sanderling::onnx {

using Result = std::optional<Encoding>;

/// Gives a one-dimensional signal, or the weights for one, a height of 1.
Value* as_image(Builder& builder, Value* x);

/// These three take x with its channels first. `weights` has passed through as_image().
Value* convolve(Operator& op, Value* x, Value* weights, Value* bias, const Result& result = {});
Value* pool(Operator& op, ops::Pool::Function function, Value* x, const Result& result = {});
Value* global_pool(Builder& builder, ReduceFunction function, Value* x, const Result& result = {});

/// A matrix product in which either operand may be a vector.
Value* multiply_matrices(Builder& builder, Value* a, Value* b, const Result& result = {});
/// Whether c holds one number for each column of a product with b, and so can be its bias.
bool is_column_bias(const Value* c, const Value* b, bool transpose_b);

/// Reads the axis as Softmax does in the given opset.
Value* softmax(Operator& op, std::int64_t opset, Value* x, const Result& result = {});

}  // namespace sanderling::onnx
