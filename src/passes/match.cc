#include "passes/match.h"

#include "graph/elements.h"
#include "ops/conv.h"
#include "ops/matmul.h"

namespace sanderling::passes {

Match<ops::Unary> made_by(ops::Unary::Function function, const Value* value) {
  const auto unary = made_by<ops::Unary>(value);
  return unary && unary->function == function ? unary : Match<ops::Unary>{};
}

Match<ops::Binary> made_by(ops::Binary::Function function, const Value* value) {
  const auto binary = made_by<ops::Binary>(value);
  return binary && binary->function == function ? binary : Match<ops::Binary>{};
}

std::optional<double> scalar_value(const Value* value) {
  if (!value || !value->constant() || value->constant()->size() != 1) return std::nullopt;
  if (value->dtype() == DType::kString) return std::nullopt;
  return Reader(*value->constant(), value->encoding().quantization.get()).real(0);
}

std::optional<Integers> constant_list(const Value* value) {
  if (!value || !value->fact.contents || !all_constant(*value->fact.contents)) return std::nullopt;
  return to_shape(*value->fact.contents);
}

bool has_many_scales(const Value* value) {
  return value && value->type().is_quantized() && !value->encoding().is_per_tensor();
}

bool is_ordinary_8_bit(const Encoding& encoding) {
  return is_8_bit(encoding.dtype) && encoding.is_per_tensor() && encoding.scale() > 0x1p-40F &&
         encoding.scale() < 0x1p40F;
}

const Node* product_of(const Value* value) {
  if (!value || !value->producer) return nullptr;
  return is_any<ops::Conv, ops::MatMul>(*value->producer) ? value->producer : nullptr;
}

int channel_axis(const Node& product) {
  if (const auto* conv = product.op.as<ops::Conv>()) return conv->weight_axes.output;
  return product.input(1)->rank() - (product.op.as<ops::MatMul>()->transpose_b ? 2 : 1);
}

bool has_whole_channels(const Node& product, const Value* weights) {
  if (!has_many_scales(weights)) return true;
  const Quantization& quantization = *weights->encoding().quantization;
  return quantization.axis == channel_axis(product) && quantization.block_size == 0;
}

const ops::Epilogue& epilogue_of(const Node& product) {
  const auto* conv = product.op.as<ops::Conv>();
  return conv ? conv->epilogue : product.op.as<ops::MatMul>()->epilogue;
}

}  // namespace sanderling::passes
