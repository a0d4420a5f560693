/// The passes, each in the file of its name. Any may run alone; optimize.cc gives their order.
#pragma once

#include "base/stop.h"
#include "graph/graph.h"
#include "passes/refusal.h"

namespace sanderling::passes {

/// Removes operators that change nothing, and folds constants and shape arithmetic. Constants that
/// are quantised or half precision stay so, for the passes that can use them as they are.
void simplify(Graph& graph, const Stop& stop);

/// Computes on float16 and bfloat16 in float32, which rounds less between operators.
void widen_halves(Graph& graph, const Stop& stop);

/// Moves transposes down the graph until they cancel.
void cancel_transposes(Graph& graph, const Stop& stop);

/// Finds swish, hard swish, hard sigmoid and GELU where they are written out in arithmetic.
void recognize_activations(Graph& graph, const Stop& stop);

/// Finds layer and RMS norms where they are written out in arithmetic.
void recognize_norms(Graph& graph, const Stop& stop);

/// Folds into a Conv or MatMul the padding or transpose before it, and the constant scale and shift
/// after it.
void fold_into_products(Graph& graph, const Stop& stop);

/// Turns Dequantize, operator, Quantize into the quantised operator. That may move the operator's
/// result by one step.
void fold_quantization(Graph& graph, const Stop& stop);

/// Hands narrow weights to float products as they are, and widens all other narrow constants.
void absorb_weights(Graph& graph, const Stop& stop);

/// Makes int8 activations uint8, which is all that the tuned kernels take. No result changes.
void make_unsigned(Graph& graph, const Stop& stop);

/// Makes one Attention of two matrix products with a softmax between them.
void fuse_attention(Graph& graph, const Stop& stop);

/// Makes one ScaleSums of the arithmetic that follows a dynamically quantised product.
void fuse_scaled_sums(Graph& graph, const Stop& stop);

/// Computes equal lists of sizes once, which makes binding to new shapes quicker.
void share_sizes(Graph& graph, const Stop& stop);

/// Fuses unary operators and residual additions behind a Conv or MatMul, but for those that would
/// keep the product off the device.
void fuse_epilogues(Graph& graph, const Stop& stop, const Refusal& device = nullptr);

}  // namespace sanderling::passes
