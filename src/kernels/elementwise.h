/// Elementwise kernels on blocks of rows. The output may be an input, and strides are in elements.
#pragma once

#include <array>
#include <string_view>

#include "kernels/instruction_set.h"
#include "kernels/types.h"

namespace sanderling::kernels {

/// An input and an output with one layout.
struct MapCall {
  const std::byte* input;
  std::byte* output;
  Extent extent;
  std::int64_t stride;
};

using UnaryKernel = void (*)(const MapCall& call, float alpha, float beta);

struct UnaryKernels {
  /// The float kernel for a function of ops::Unary, or null.
  UnaryKernel (*find)(std::string_view function);
};
UnaryKernels unary_kernels(InstructionSet set);

struct BinaryOperand {
  const std::byte* data;
  std::int64_t stride;
  bool is_scalar = false;  ///< One element serves a whole row.
  ByteCoding coding = {};
};

struct BinaryCall {
  BinaryOperand a;
  BinaryOperand b;
  std::byte* output;
  Extent extent;
  std::int64_t output_stride;
  ByteCoding output_coding = {};
};

using BinaryKernel = void (*)(const BinaryCall& call);

struct BinaryKernels {
  /// The kernel for a function of ops::Binary on floats, or on bytes by their codings; or null.
  BinaryKernel (*find_float)(std::string_view function);
  BinaryKernel (*find_byte)(std::string_view function);
};
BinaryKernels binary_kernels(InstructionSet set);

using ByteTable = std::array<std::uint8_t, 256>;

struct ConversionKernels {
  void (*quantize)(const MapCall& call, const ByteCoding& coding);
  void (*dequantize)(const MapCall& call, const ByteCoding& coding);
  void (*look_up)(const MapCall& call, const ByteTable& table);
  void (*flip_sign)(const MapCall& call);
  /// From uint8 to int16, less the zero point.
  void (*center)(const MapCall& call, std::int32_t zero_point);
  /// From float32. Needs kAvx512Bf16.
  void (*to_bfloat16)(const MapCall& call);
};
ConversionKernels conversion_kernels(InstructionSet set);

}  // namespace sanderling::kernels
