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
     "SPLIT", "SPLIT_V", "SQUEEZE", "STRIDED_SLICE", "TILE", "TRANSPOSE", "UNPACK",
     "custom:FlexStridedSlice"});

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

Value* as_pairs(Builder& builder, Value* real, Value* imaginary) {
  return builder.add(ops::Concat{real->rank()}, {ops::unsqueeze(builder, real, {-1}),
                                                 ops::unsqueeze(builder, imaginary, {-1})});
}

Value* multiply(Builder& builder, const std::vector<Operand>& operands) {
  using enum ops::Binary::Function;
  formats::require(operands.size() == 2 &&
                       std::ranges::count(operands, TensorKind::kComplex, &Operand::kind) == 2,
                   "a complex product needs two complex inputs");
  const std::vector<Operand> real = with_part(builder, operands, 0);
  const std::vector<Operand> imaginary = with_part(builder, operands, 1);
  const auto times = [&](const Operand& a, const Operand& b) {
    return ops::binary(builder, kMultiply, a.value, b.value);
  };
  return as_pairs(
      builder,
      ops::binary(builder, kSubtract, times(real[0], real[1]), times(imaginary[0], imaginary[1])),
      ops::binary(builder, kAdd, times(real[0], imaginary[1]), times(imaginary[0], real[1])));
}

}  // namespace

std::vector<Value*> apply_to_complex(Builder& builder, std::string_view type,
                                     const std::vector<Operand>& operands, const RuleCall& rule) {
  if (std::ranges::count(kGivePairs, type) > 0) return rule(operands);
  if (type == "MUL") return {multiply(builder, operands)};
  formats::support(std::ranges::count(kTreatPartsAlike, type) > 0 &&
                       std::ranges::count(operands, TensorKind::kComplex, &Operand::kind) > 0,
                   "element type complex64");
  std::vector<Value*> results = rule(with_part(builder, operands, 0));
  const std::vector<Value*> imaginary = rule(with_part(builder, operands, 1));
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = as_pairs(builder, results[i], imaginary[i]);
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
