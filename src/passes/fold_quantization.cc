// Dequantize sinks and Quantize rises through the operators that only move or pick elements, which
// is exact. Where the two then enclose an operator, they fold into it.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

#include "graph/elements.h"
#include "ops/movement.h"
#include "ops/pool.h"
#include "ops/quantize.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "passes/identities.h"
#include "passes/match.h"
#include "passes/passes.h"
#include "passes/widening.h"

namespace sanderling::passes {
namespace {

using namespace ops;

/// x, if the value dequantises an x that the quantised operators take.
Value* dequantized(const Value* value) {
  Value* x = made_by<Dequantize>(value).input();
  return x && is_ordinary_8_bit(x->encoding()) ? x : nullptr;
}

/// The node that computes what `node` quantises, if nothing else needs it in float.
const Node* quantized_producer(const Node& node) {
  if (!node.op.as<Quantize>() || !is_ordinary_8_bit(node.output()->encoding())) return nullptr;
  const Value* y = sole_use(node.input(0));
  const Node* producer = y && y->dtype() == DType::kFloat32 ? y->producer : nullptr;
  return producer && producer->input(0) && producer->input(0)->dtype() == y->dtype() ? producer
                                                                                     : nullptr;
}

/// quantize(dequantize(x)) = quantize(x)
Value* requantize(Rewriter& rewriter, const Node& node) {
  Value* x = node.op.as<Quantize>() ? made_by<Dequantize>(node.input(0)).input() : nullptr;
  return x ? rewriter.reapply(node, x) : nullptr;
}

/// The weights of a float product, if a quantised one can take them.
Value* quantized_weights(const Node& product) {
  Value* weights = narrow_constant(product.input(1));
  const bool suits = weights && is_8_bit(weights->dtype()) && has_whole_channels(product, weights);
  return suits ? weights : nullptr;
}

/// The bias in units of input scale times weight scale. Null if it does not fit int32, or if
/// rounding it could move the result by more than a small part of a step.
Value* quantize_bias(Rewriter& rewriter, const Value* bias, const Node& product) {
  constexpr double kMostSteps = 0.25;
  if (const Value* narrow = narrow_constant(bias)) bias = narrow;
  if (!bias->constant()) return nullptr;
  const Reader reals(*bias->constant(), bias->encoding().quantization.get());
  const std::vector<float>& weight_scales = product.input(1)->encoding().quantization->scales;
  if (!rewriter.afford(reals.size() * std::int64_t{sizeof(std::int32_t)})) return nullptr;
  std::vector<std::int32_t> units(reals.size());
  for (std::int64_t i = 0; i < reals.size(); ++i) {
    const double unit =
        product.input(0)->encoding().scale() * weight_scales[i % std::ssize(weight_scales)];
    const double count = unit > 0 ? std::nearbyint(reals.real(i) / unit) : 0;
    const double error = std::abs(count * unit - reals.real(i));
    const bool is_faithful = std::abs(count) <= std::numeric_limits<std::int32_t>::max() &&
                             error <= kMostSteps * product.result->scale();
    if (!is_faithful) return nullptr;
    units[i] = static_cast<std::int32_t>(count);
  }
  return rewriter.constant(make_tensor(units, {reals.size()}));
}

/// How many leading operands must be dequantised for the node to have a quantised form; 0 if it has
/// none, or only one that is slower than float.
int quantized_operand_count(const Node& node) {
  using enum Binary::Function;
  if (const auto* binary = node.op.as<Binary>()) {
    const Binary::Function function = binary->function;
    return function == kAdd || function == kSubtract || function == kMultiply ? 2 : 0;
  }
  const auto* pool = node.op.as<Pool>();
  const auto* reduce = node.op.as<Reduce>();
  const auto* resize = node.op.as<Resize>();
  const bool computes = (pool && pool->function == Pool::Function::kAverage) ||
                        (reduce && reduce->function == Reduce::Function::kMean) ||
                        (resize && resize->mode == Resize::Mode::kLinear) ||
                        (product_of(node.output()) && epilogue_of(node).empty()) ||
                        is_any<Unary, Softmax>(node);
  return computes ? 1 : 0;
}

/// The node computed on the operands of its Dequantize nodes, into `result`. Null if it cannot be.
Value* quantized_form(Rewriter& rewriter, const Node& node, const Encoding& result) {
  const int count = quantized_operand_count(node);
  if (count == 0) return nullptr;
  Node folded = node;
  folded.result = result;
  for (int i = 0; i < count; ++i) {
    folded.inputs[i] = dequantized(node.input(i));
    if (!folded.inputs[i]) return nullptr;
  }
  if (product_of(node.output())) {
    folded.inputs[1] = quantized_weights(node);
    if (!folded.inputs[1]) return nullptr;
    if (node.input(2)) folded.inputs[2] = quantize_bias(rewriter, node.input(2), folded);
    if (node.input(2) && !folded.input(2)) return nullptr;
  }
  return rewriter.add_copy(std::move(folded));
}

/// quantize(op(dequantize(x), ...)) = op(x, ...)
Value* fold_operator(Rewriter& rewriter, const Node& node) {
  const Node* producer = quantized_producer(node);
  return producer ? quantized_form(rewriter, *producer, node.output()->encoding()) : nullptr;
}

/// quantize(clamp(op(dequantize(x), ...))) = clamp(op(x, ...)). It needs an op that gives no NaN,
/// which a clamp lets through but quantising turns into a number.
Value* fold_clamped_operator(Rewriter& rewriter, const Node& node) {
  const Node* producer = quantized_producer(node);
  const auto clamp = made_by(Unary::Function::kClamp, producer ? producer->output() : nullptr);
  const Value* y = sole_use(clamp.input());
  const bool gives_no_nan = product_of(y) || made_by<Binary>(y);
  if (!gives_no_nan) return nullptr;
  Value* folded = quantized_form(rewriter, *y->producer, node.output()->encoding());
  if (!folded) return nullptr;
  Node on_steps = *clamp.node;
  on_steps.result.reset();
  return rewriter.reapply(on_steps, folded);
}

/// product(dequantize(x), dequantize(w), b) = float32(sums(x, w)) * scales + b, for a product whose
/// result no Quantize takes.
Value* sum_in_integers(Rewriter& rewriter, const Node& node) {
  // Beyond this depth, a sum of the greatest products would not fit int32.
  constexpr std::int64_t kDeepest = 1 << 15;
  if (!product_of(node.output()) || node.output()->encoding() != Encoding{} ||
      !epilogue_of(node).empty())
    return nullptr;
  Value* x = dequantized(node.input(0));
  Value* weights = quantized_weights(node);
  Value* bias = node.input(2);
  if (!x || !weights || (bias && bias->dtype() != DType::kFloat32)) return nullptr;
  const Tensor& stored = *weights->constant();
  if (std::cmp_greater(stored.size(), kDeepest * stored.shape()[channel_axis(node)]))
    return nullptr;

  const std::vector<float>& weight_scales = weights->encoding().quantization->scales;
  if (!rewriter.afford(std::ssize(weight_scales) * std::int64_t{sizeof(float)})) return nullptr;
  std::vector<float> scales = weight_scales;
  for (float& scale : scales) scale *= x->encoding().scale();
  Value* y = rewriter.add(node.op, {x, weights}, Encoding{DType::kInt32});
  y = rewriter.add(Cast{DType::kFloat32}, {y});
  y = rewriter.add(Binary{Binary::Function::kMultiply},
                   {y, rewriter.constant(make_tensor(scales, {std::ssize(scales)}))});
  return bias ? rewriter.add(Binary{Binary::Function::kAdd}, {y, bias}) : y;
}

bool only_picks_elements(const Node& node) {
  if (const auto* pool = node.op.as<Pool>()) return pool->function == Pool::Function::kMaximum;
  if (const auto* resize = node.op.as<Resize>()) return resize->mode == Resize::Mode::kNearest;
  return is_any<Transpose, Reshape, Slice, Expand, Concat, Pad>(node);
}

/// quantize(move(x)) = move(quantize(x))
Value* hoist_quantize(Rewriter& rewriter, const Node& node) {
  const Node* producer = quantized_producer(node);
  if (!producer || !only_picks_elements(*producer)) return nullptr;
  Node moved = *producer;
  moved.result.reset();
  for (std::size_t i = 0; i < moved.inputs.size(); ++i) {
    const bool holds_elements = i == 0 || moved.op.as<Concat>() || (i == 2 && moved.op.as<Pad>());
    if (holds_elements && moved.input(i)) moved.inputs[i] = rewriter.reapply(node, moved.input(i));
  }
  return rewriter.add_copy(std::move(moved));
}

/// Some quantisers give each user of a value its own Quantize, which hides that all agree.
void share_quantizes(Graph& graph, const Stop& stop) {
  std::map<std::tuple<const Value*, DType, float, std::int32_t>, Value*> first;
  const auto share = [&](Rewriter& /*rewriter*/, const Node& node) -> Value* {
    const Encoding& encoding = node.output()->encoding();
    if (!node.op.as<Quantize>() || !encoding.is_per_tensor()) return nullptr;
    const std::tuple key(node.input(0), encoding.dtype, encoding.scale(), encoding.zero_point());
    Value* shared = first.try_emplace(key, node.output()).first->second;
    return shared == node.output() ? nullptr : shared;
  };
  rewrite(graph, {share}, stop);
}

}  // namespace

void fold_quantization(Graph& graph, const Stop& stop) {
  share_quantizes(graph, stop);
  rewrite(graph,
          {remove_identity, defer_widening, requantize, fold_operator, fold_clamped_operator,
           hoist_quantize},
          stop);
  rewrite(graph, {sum_in_integers}, stop);
}

}  // namespace sanderling::passes
