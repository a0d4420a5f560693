#include "cli/random_tensor.h"

#include <bit>
#include <cstring>

namespace sanderling::cli {
namespace {

/// The encoding of a multiple of 2^-(fraction_bits + 1) in [0, 1), which the float type holds
/// exactly.
std::uint64_t unit_float(std::uint64_t random, int fraction_bits, int exponent_bias) {
  const std::uint64_t steps = random >> (63 - fraction_bits);
  if (steps == 0) return 0;
  const int shift = fraction_bits + 1 - static_cast<int>(std::bit_width(steps));
  // The leading one lands in the exponent's field, and adds one to it.
  return (static_cast<std::uint64_t>(exponent_bias - 2 - shift) << fraction_bits) +
         (steps << shift);
}

std::uint64_t element_bits(const TensorInfo& input, std::uint64_t random) {
  switch (input.dtype) {
    case DType::kFloat16: return unit_float(random, 10, 15);
    case DType::kBFloat16: return unit_float(random, 7, 127);
    case DType::kFloat32: return unit_float(random, 23, 127);
    case DType::kFloat64: return unit_float(random, 52, 1023);
    case DType::kInt8:
    case DType::kUInt8: return random;
    case DType::kInt4:
    case DType::kUInt4:
    case DType::kInt2:
    case DType::kUInt2: return random % 2;
    default: return input.quantization ? random : random % 2;
  }
}

}  // namespace

Tensor random_tensor(const TensorInfo& input, const Shape& shape, std::mt19937_64& generator) {
  static_assert(std::endian::native == std::endian::little);
  Tensor tensor(input.dtype, shape);
  if (input.dtype == DType::kString) return tensor;
  const std::size_t size = element_size(input.dtype);
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  for (std::size_t offset = 0; offset < bytes.size(); offset += size) {
    const std::uint64_t bits = element_bits(input, generator());
    std::memcpy(&bytes[offset], &bits, size);
  }
  return tensor;
}

}  // namespace sanderling::cli
