#include "formats/onnx/gguf_blocks.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/half.h"
#include "formats/refusals.h"
#include "ops/build.h"
#include "ops/quantize.h"

namespace sanderling::onnx {
namespace {

constexpr std::int64_t kBlockSize = 32;
using CodeBook = std::array<std::int8_t, 16>;
constexpr CodeBook kNonLinear = {-127, -104, -83, -65, -49, -35, -22, -10,
                                 1,    13,   25,  38,  53,  69,  89,  113};
constexpr CodeBook kTwiceFloat4 = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

/// A block is a header, then perhaps a word of fifth bits, then bytes or nibbles. The header is a
/// float16 scale and perhaps a float16 offset, or one byte that is the exponent of a scale.
struct BlockFormat {
  std::string_view name;
  int header_bytes;
  int bits;
  int middle = 0;
  bool has_offset = false;
  const CodeBook* book = nullptr;

  std::int64_t size() const { return header_bytes + kBlockSize * bits / 8; }
};

constexpr auto kBlockFormats = std::to_array<BlockFormat>({
    {"gguf:iq4_nl", 2, 4, 0, false, &kNonLinear},
    {"gguf:mxfp4", 1, 4, 0, false, &kTwiceFloat4},
    {"gguf:q4_0", 2, 4, 8},
    {"gguf:q4_1", 4, 4, 0, true},
    {"gguf:q5_0", 2, 5, 16},
    {"gguf:q5_1", 4, 5, 0, true},
    {"gguf:q8_0", 2, 8},
    {"gguf:q8_1", 4, 8},
});

float block_scale(const BlockFormat& format, const std::byte* block) {
  if (format.header_bytes == 1) return std::ldexp(1.0F, std::to_integer<int>(*block) - 128);
  return from_float16(load_unaligned<std::uint16_t>(block));
}

/// The low nibbles hold the first half of a block, and the high ones the second.
int block_code(const BlockFormat& format, const std::byte* block, int index) {
  const std::byte* codes = block + format.header_bytes;
  if (format.bits == 8) return load_unaligned<std::int8_t>(codes, index);
  int code = 0;
  if (format.bits == 5) {
    code = static_cast<int>(load_unaligned<std::uint32_t>(codes) >> index & 1) << 4;
    codes += sizeof(std::uint32_t);
  }
  code |= std::to_integer<int>(codes[index % 16]) >> (index / 16 * 4) & 0xF;
  return format.book != nullptr ? (*format.book)[code] : code - format.middle;
}

}  // namespace

Value* decode_gguf(Builder& builder, std::string_view name, const Tensor& bytes,
                   const Shape& shape) {
  const auto format = std::ranges::find(kBlockFormats, name, &BlockFormat::name);
  formats::support(format != kBlockFormats.end(), "format '{}'", name);
  const std::int64_t blocks = element_count(shape) / kBlockSize;
  formats::require(!shape.empty() && shape.back() % kBlockSize == 0 &&
                       bytes.dtype() == DType::kUInt8 &&
                       std::ssize(bytes.bytes()) == blocks * format->size(),
                   "{} bytes do not hold shape {} in {}", bytes.size(), to_string(shape), name);
  if (blocks == 0) return builder.constant(Tensor(DType::kFloat32, shape));

  Tensor codes = allocate_tensor(DType::kInt8, shape);
  auto next = codes.mutable_values<std::int8_t>().begin();
  Quantization quantization{
      {}, std::vector<std::int32_t>(blocks), static_cast<int>(shape.size()) - 1, kBlockSize};
  std::vector<float> offsets;
  for (std::int64_t i = 0; i < blocks; ++i) {
    const std::byte* block = &bytes.bytes()[i * format->size()];
    quantization.scales.push_back(block_scale(*format, block));
    if (format->has_offset)
      offsets.push_back(from_float16(load_unaligned<std::uint16_t>(block, 1)));
    for (int k = 0; k < kBlockSize; ++k)
      *next++ = static_cast<std::int8_t>(block_code(*format, block, k));
  }
  // An Encoding's only scale cannot be negative.
  const float factor = blocks == 1 ? std::exchange(quantization.scales[0], 1.0F) : 1;
  const Encoding encoding = Encoding::quantized(DType::kInt8, std::move(quantization));
  Value* y = builder.add(ops::Dequantize{}, {builder.constant(codes, encoding.quantization)});
  if (factor != 1) {
    y = ops::binary(builder, ops::Binary::Function::kMultiply, y, ops::scalar(builder, factor, {}));
  }
  if (!format->has_offset) return y;
  y = ops::binary(builder, ops::Binary::Function::kAdd,
                  ops::reshape(builder, y, {blocks, kBlockSize}),
                  builder.constant(make_tensor(offsets, {blocks, 1})));
  return ops::reshape(builder, y, to_dims(shape));
}

}  // namespace sanderling::onnx
