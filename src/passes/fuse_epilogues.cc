#include <algorithm>
#include <functional>
#include <limits>

#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/product.h"
#include "ops/quantize.h"
#include "ops/shape.h"
#include "passes/match.h"
#include "passes/passes.h"

namespace sanderling::passes {
namespace {

using namespace ops;

// Each fusion copies the epilogue, so a bound keeps long chains linear.
constexpr std::size_t kMaxSteps = 8;

bool have_one_dtype(const Value* a, const Value* b) {
  return a->dtype() == b->dtype() && a->type().is_quantized() == b->type().is_quantized() &&
         !has_many_scales(a) && !has_many_scales(b);
}

/// The product that makes y, if it can take over the node that turns y into `result`.
const Node* open_product(Value* y, const Value* result) {
  const Node* product = product_of(sole_use(y));
  if (product && gives_sums(y->encoding())) return nullptr;
  return product && have_one_dtype(y, result) && epilogue_of(*product).size() < kMaxSteps ? product
                                                                                          : nullptr;
}

template <typename Product>
void append_to(Op& op, const EpilogueStep& step) {
  if (const auto* product = op.as<Product>()) {
    Product longer = *product;
    longer.epilogue.push_back(step);
    op = std::move(longer);
  }
}

/// `fused` is a copy of the product, with any operand that the step needs.
Value* add_with_step(Rewriter& rewriter, const Node& product, Node fused, const EpilogueStep& step,
                     const Refusal& device) {
  append_to<Conv>(fused.op, step);
  append_to<MatMul>(fused.op, step);
  if (device && !device(fused).empty() && device(product).empty()) return nullptr;
  return rewriter.add_copy(std::move(fused));
}

/// The node as a Unary. Requantising is a clamp without bounds.
std::optional<Unary> as_unary(const Node& node) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  if (const auto* unary = node.op.as<Unary>()) return *unary;
  if (node.op.as<Quantize>()) return Unary{Unary::Function::kClamp, -kInfinity, kInfinity};
  return std::nullopt;
}

/// unary(product)
Value* fuse_unary(const Refusal& device, Rewriter& rewriter, const Node& node) {
  const std::optional<Unary> unary = as_unary(node);
  const Node* product = unary ? open_product(node.input(0), node.output()) : nullptr;
  if (!product) return nullptr;
  return add_with_step(rewriter, *product, *product, {*unary, node.output()->encoding()}, device);
}

/// unary(reshape(product)) = reshape(unary(product)), which then fuses.
Value* hoist_unary(Rewriter& rewriter, const Node& node) {
  const auto reshape = made_by<Reshape>(sole_use(node.input(0)));
  if (!as_unary(node) || !open_product(reshape.input(), node.output())) return nullptr;
  return rewriter.reapply(*reshape.node, rewriter.reapply(node, reshape.input()));
}

/// product + residual, where neither broadcasts.
Value* fuse_residual(const Refusal& device, Rewriter& rewriter, const Node& node) {
  const auto sum = made_by(Binary::Function::kAdd, node.output());
  return either_order(sum, [&](Value* y, Value* residual) -> Value* {
    const Node* product = open_product(y, node.output());
    if (!product || !have_one_dtype(y, residual) || y->shape() != residual->shape()) return nullptr;
    Node fused = *product;
    const int operand = std::max(static_cast<int>(fused.inputs.size()), 3);  // After the bias.
    fused.inputs.resize(operand);
    fused.inputs.push_back(residual);
    return add_with_step(rewriter, *product, std::move(fused),
                         {AddOperand{operand}, node.output()->encoding()}, device);
  });
}

}  // namespace

void fuse_epilogues(Graph& graph, const Stop& stop, const Refusal& device) {
  const Rule unary = std::bind_front(fuse_unary, device);
  const Rule residual = std::bind_front(fuse_residual, device);
  rewrite(graph, {unary, hoist_unary, residual}, stop);
}

}  // namespace sanderling::passes
