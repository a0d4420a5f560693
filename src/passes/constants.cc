#include "passes/constants.h"

#include <algorithm>

#include "base/error.h"
#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/cost.h"
#include "ops/quantize.h"
#include "ops/shape.h"
#include "passes/match.h"
#include "passes/shapes.h"

namespace sanderling::passes {
namespace {

constexpr std::int64_t kMaxGrowth = 8;
constexpr std::int64_t kAlwaysAffordableBytes = 1 << 20;
constexpr std::int64_t kLargestBudget = 1 << 30;
// About a second on the reference operators.
constexpr std::int64_t kMaxFlops = std::int64_t{1} << 29;

bool has_constant_operands(const Node& node) {
  return !node.inputs.empty() && std::ranges::all_of(node.inputs, [](const Value* input) {
    return !input || input->constant();
  });
}

std::vector<const Fact*> operand_facts(const Node& node) {
  std::vector<const Fact*> facts;
  facts.reserve(node.inputs.size());
  for (const Value* input : node.inputs) facts.push_back(input ? &input->fact : nullptr);
  return facts;
}

bool grows_too_much(const Node& node, std::int64_t result_bytes) {
  std::int64_t operand_bytes = 0;
  for (const Value* input : node.inputs) {
    if (input) operand_bytes += std::ssize(input->constant()->bytes());
  }
  return result_bytes > std::max(kAlwaysAffordableBytes, operand_bytes * kMaxGrowth);
}

}  // namespace

FoldConstants::FoldConstants(const Graph& graph)
    : budget_(std::min(constant_allowance(graph), kLargestBudget)) {}

Value* FoldConstants::operator()(Rewriter& rewriter, const Node& node) {
  std::optional<Tensor> data = node.output()->fact.data;
  if (!data && !node.op.allocates_outputs() && has_constant_operands(node)) {
    try {
      data = compute(node, rewriter.stop());
    } catch (const Error&) {
      // The node may lie on a branch that no run takes.
      rewriter.stop().check();
    }
  }
  return data ? rewriter.constant(*data, node.output()->encoding().quantization) : nullptr;
}

std::optional<Tensor> FoldConstants::compute(const Node& node, const Stop& stop) {
  // Inference runs again, for it may not have known these operands. That also checks them.
  const std::vector<const Fact*> operands = operand_facts(node);
  std::vector<Fact> results = infer(node, operands);
  const Type& type = results[0].type;
  if (!all_constant(type.shape)) return std::nullopt;
  if (is_any<ops::Reshape, ops::Reinterpret>(node)) {
    return reshaped(*node.input(0)->constant(), to_shape(type.shape));
  }
  // Its shape does not tell how much text it would hold.
  if (type.dtype() == DType::kString) return std::nullopt;
  const std::int64_t bytes = byte_count(type.dtype(), to_shape(type.shape));
  if (bytes > budget_ || grows_too_much(node, bytes)) return std::nullopt;
  if (ops::count_flops(node, operands, type) > kMaxFlops) return std::nullopt;
  budget_ -= bytes;
  compute_constants(node, operands, results, stop);
  return results[0].data;
}

Value* fold_shape_arithmetic(Rewriter& rewriter, const Node& node) {
  const Value* y = node.output();
  if (!y->fact.contents || y->constant()) return nullptr;
  const auto is_input = [](const Value* value) { return value->is_input; };
  if (node.op.as<ops::ShapeOf>() && std::ranges::all_of(node.inputs, is_input)) return nullptr;
  return sizes_from_inputs(rewriter, *y->fact.contents, to_shape(y->shape()), y->dtype());
}

}  // namespace sanderling::passes
