#include "formats/deferral.h"
#include "formats/onnx/gguf_blocks.h"
#include "formats/onnx/rules.h"
#include "ops/packing.h"

namespace sanderling::onnx {
namespace {

ops::CodeLayout read_code_layout(Operator& op) {
  const int axis = op.axis(op.input(0)->rank(), -1);
  if (!op.has("bits")) return {axis, op.integer("radix"), op.integer("group_size")};
  const std::int64_t bits = op.integer("bits");
  require(bits >= 1 && bits <= 8, "bits is {}", bits);
  require(!op.has("radix") && !op.has("group_size"), "it has both bits and groups");
  return {axis, 1 << bits};
}

Results pack(Operator& op) {
  const DType word = op.has("output_type") ? to_dtype(op.integer("output_type")) : DType::kUInt8;
  return op.builder().add(ops::Pack{read_code_layout(op), word}, {op.input(0)});
}

Results unpack(Operator& op) {
  return op.builder().add(ops::Unpack{read_code_layout(op)}, {op.input(0), op.input(1)});
}

Results dequantize_packed(Operator& op) {
  const Tensor& bytes = formats::constant_data(op.input(0), "packed bytes");
  op.budget().charge(bytes.size());
  Value* y = decode_gguf(op.builder(), op.text("format", ""), bytes, op.integers("shape"));
  const DType dtype = to_dtype(op.integer("output_dtype", 1));
  require(is_float(dtype), "the output type is {}", to_string(dtype));
  return formats::cast(op.builder(), y, dtype);
}

constexpr Rule kRules[] = {
    {"DequantizePacked", dequantize_packed},
    {"Pack", pack},
    {"Unpack", unpack},
};

}  // namespace

std::span<const Rule> packed_rules() { return kRules; }

}  // namespace sanderling::onnx
