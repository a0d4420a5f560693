#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "graph/elements.h"
#include "ops/conv.h"
#include "ops/indexing.h"
#include "ops/movement.h"
#include "passes/match.h"
#include "passes/passes.h"

namespace sanderling::passes {
namespace {

using namespace ops;
using enum Binary::Function;

bool pads_with_zero(const Match<Pad>& pad) {
  if (!pad || pad->mode != Pad::Mode::kConstant) return false;
  const Value* element = pad.input(2);
  if (!element) return true;
  const Encoding& encoding = pad.input()->encoding();
  return element->constant() &&
         Reader(*element->constant(), encoding.quantization.get()).real(0) == 0 &&
         (!encoding.quantization || encoding.scale() > 0);
}

/// conv(pad(x)) = conv(x) with more padding.
Value* fold_padding(Rewriter& rewriter, const Node& node) {
  const auto* conv = node.op.as<Conv>();
  const auto pad = made_by<Pad>(node.input(0));
  if (!conv || !pads_with_zero(pad)) return nullptr;
  if (conv->window.padding != Window::Padding::kExplicit || conv->window.ceil_mode) return nullptr;
  const std::optional<Integers> pads = constant_list(pad.input(1));
  if (!pads) return nullptr;

  Conv padded = *conv;
  for (int axis = 0; axis < 4; ++axis) {
    const std::int64_t before = (*pads)[axis];
    const std::int64_t after = (*pads)[4 + axis];
    if (before == 0 && after == 0) continue;
    if (axis == 0 || axis == 3 || before < 0 || after < 0) return nullptr;
    WindowAxis& window = padded.window.axes[axis - 1];
    window.pad_before += before;
    window.pad_after += after;
    if (std::max(window.pad_before, window.pad_after) > kMaxWindow) return nullptr;
  }
  Node folded = node;
  folded.op = std::move(padded);
  return rewriter.reapply(folded, pad.input());
}

/// The values of a constant that broadcasts to y and varies only along its last axis, one for each
/// channel. Nothing for any other value.
std::optional<std::vector<double>> per_channel(const Value* value, const Value* y) {
  const Dim& channels = y->shape().back();
  if (!value->constant() || value->rank() > y->rank() || !channels.is_constant()) {
    return std::nullopt;
  }
  const Reader reader(*value->constant());
  if (reader.size() == 1) return std::vector(channels.value(), reader.real(0));
  if (reader.size() != channels || value->shape().back() != channels) return std::nullopt;
  return reader.reals();
}

/// A float32 constant that holds `element(i)`. Null if one is not finite, since moving such a
/// number into a sum changes which results are NaN.
template <typename Element>
Value* finite_constant(Rewriter& rewriter, const Shape& shape, const Element& element) {
  Tensor tensor = allocate_tensor(DType::kFloat32, shape);
  Poller poller(rewriter.stop());
  for (std::int64_t i = 0; float& value : tensor.mutable_values<float>()) {
    value = static_cast<float>(element(i++));
    if (!std::isfinite(value)) return nullptr;
    poller.poll();
  }
  return rewriter.constant(std::move(tensor));
}

/// function(weights, operands), channel by channel. Quantised weights are not worth widening.
Value* scale_weights(Rewriter& rewriter, const Node& product, const Binary& function,
                     const std::vector<double>& operands) {
  const Value* weights = product.input(1);
  if (weights->producer || !weights->constant() || !is_float(weights->dtype())) return nullptr;
  const Shape& shape = weights->constant()->shape();
  const AxisSplit split(shape, channel_axis(product));
  const Reader reader(*weights->constant());
  return finite_constant(rewriter, shape, [&](std::int64_t i) {
    return function.apply(reader.real(i), operands[i / split.inner % split.length]);
  });
}

Value* fold_operand(Rewriter& rewriter, const Binary& function, Value* y, const Value* operand) {
  const Node* product = product_of(sole_use(y));
  if (!product || y->dtype() != DType::kFloat32 || !epilogue_of(*product).empty()) return nullptr;
  const Value* old_bias = product->input(2);
  const auto operands = per_channel(operand, y);
  const auto biases = old_bias ? per_channel(old_bias, y) : std::nullopt;
  if (!operands || (old_bias && !biases)) return nullptr;

  Node folded = *product;
  folded.inputs.resize(3);
  folded.inputs[2] = finite_constant(rewriter, {std::ssize(*operands)}, [&](std::int64_t i) {
    return function.apply(biases ? (*biases)[i] : 0, (*operands)[i]);
  });
  if (function.function == kMultiply || function.function == kDivide) {
    if (!std::ranges::all_of(*operands, [](double x) { return std::isfinite(x); })) return nullptr;
    folded.inputs[1] = scale_weights(rewriter, *product, function, *operands);
  }
  return folded.inputs[1] && folded.inputs[2] ? rewriter.add_copy(std::move(folded)) : nullptr;
}

/// product(x, w, b) + c = product(x, w, b + c), and product(x, w, b) * c = product(x, w * c, b *
/// c). Batch normalisation is one of each.
Value* fold_arithmetic(Rewriter& rewriter, const Node& node) {
  const auto binary = made_by<Binary>(node.output());
  if (!binary || node.output()->dtype() != DType::kFloat32) return nullptr;
  const auto fold = [&](Value* y, const Value* operand) {
    return fold_operand(rewriter, *binary.attributes, y, operand);
  };
  switch (binary->function) {
    case kAdd:
    case kMultiply: return either_order(binary, fold);
    case kSubtract:
    case kDivide: return fold(node.input(0), node.input(1));
    default: return nullptr;
  }
}

}  // namespace

void fold_into_products(Graph& graph, const Stop& stop) {
  rewrite(graph, {fold_padding, fold_arithmetic}, stop);
}

}  // namespace sanderling::passes
