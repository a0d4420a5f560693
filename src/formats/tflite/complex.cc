#include "formats/tflite/complex.h"

#include <algorithm>
#include <array>

#include "formats/decompose.h"
#include "ops/movement.h"

namespace sanderling::tflite {
namespace {

/// Their rules give the pairs themselves.
constexpr auto kGivePairs = std::to_array<std::string_view>(
    {"IF", "RFFT2D", "STABLEHLO_CASE", "STABLEHLO_COMPOSITE", "STABLEHLO_WHILE", "WHILE"});
constexpr auto kTreatPartsAlike = std::to_array<std::string_view>(
    {"BROADCAST_TO", "CONCATENATION", "EXPAND_DIMS", "GATHER", "PACK", "PAD", "RESHAPE", "SLICE",
     "SPLIT", "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "TILE", "TRANSPOSE", "UNPACK"});

/// The operands, with the real (0) or imaginary (1) part in place of each complex one.
std::vector<Operand> with_part(Builder& builder, std::vector<Operand> operands, int part) {
  for (Operand& operand : operands) {
    if (operand.kind != TensorKind::kComplex) continue;
    Value* pairs = operand.value;
    formats::require(pairs->rank() > 0, "an input does not hold complex numbers");
    Value* column = ops::slice(builder, pairs, pairs->rank() - 1, part, part + 1);
    operand = {ops::squeeze(builder, column, {-1})};
  }
  return operands;
}

}  // namespace

std::vector<Value*> apply_to_complex(Builder& builder, std::string_view type,
                                     const std::vector<Operand>& operands, const RuleCall& rule) {
  if (std::ranges::count(kGivePairs, type) > 0) return rule(operands);
  formats::support(std::ranges::count(kTreatPartsAlike, type) > 0 &&
                       std::ranges::count(operands, TensorKind::kComplex, &Operand::kind) > 0,
                   "element type complex64");
  std::vector<Value*> results = rule(with_part(builder, operands, 0));
  const std::vector<Value*> imaginary = rule(with_part(builder, operands, 1));
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = builder.add(
        ops::Concat{results[i]->rank()},
        {ops::unsqueeze(builder, results[i], {-1}), ops::unsqueeze(builder, imaginary[i], {-1})});
  }
  return results;
}

std::optional<Tensor> complex_data(ModelFile& file, const schema::Tensor& tensor,
                                   std::shared_ptr<const void> owner) {
  formats::support(tensor.sparsity() == nullptr, "sparse complex weights");
  const std::span<const std::byte> stored = file.buffer(tensor.buffer());
  Shape shape = file.integers(tensor.shape());
  shape.push_back(2);
  if (stored.empty() && element_count(shape) > 0) return std::nullopt;
  return Tensor(TensorView(DType::kFloat32, std::move(shape), stored), std::move(owner));
}

}  // namespace sanderling::tflite
