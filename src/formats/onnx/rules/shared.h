/// What the float operators share with their quantised forms. `result` is as in Node::result.
#pragma once

#include <optional>

#include "formats/channels_first.h"
#include "formats/einsum.h"
#include "formats/onnx/rules.h"
#include "ops/pool.h"

namespace sanderling::onnx {

using formats::as_image;
using formats::multiply_matrices;
using Result = std::optional<Encoding>;

/// These three take x with its channels first. `weights` has passed through as_image().
Value* convolve(Operator& op, Value* x, Value* weights, Value* bias, const Result& result = {});
Value* pool(Operator& op, ops::Pool::Function function, Value* x, const Result& result = {});
Value* global_pool(Builder& builder, ReduceFunction function, Value* x, const Result& result = {});

/// Whether c holds one number for each column of a product with b, and so can be its bias.
bool is_column_bias(const Value* c, const Value* b, bool transpose_b);

/// Reads the axis as Softmax does in the given opset.
Value* softmax(Operator& op, std::int64_t opset, Value* x, const Result& result = {});

}  // namespace sanderling::onnx
