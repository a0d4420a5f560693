#include "formats/onnx/quantization.h"
#include "formats/onnx/rules.h"

namespace sanderling::onnx {
namespace {

Linear read_axis_and_blocks(Operator& op) {
  op.ignore({"axis"});
  Linear linear = read_linear(op, 1);
  const int rank = op.encoded_input(0)->rank();
  if (!is_single(linear.scale)) linear.axis = op.axis(rank, rank == 1 ? 0 : 1);
  linear.block_size = op.integer("block_size", 0);
  return linear;
}

DType read_dtype(Operator& op, std::string_view name, DType fallback) {
  const std::int64_t data_type = op.integer(name, 0);
  return data_type == 0 ? fallback : to_dtype(data_type);
}

Results quantize_linear(Operator& op) {
  Linear linear = read_axis_and_blocks(op);
  if (linear.scale->dtype() == DType::kInt32) {
    linear.scale = formats::cast(op.builder(), linear.scale, DType::kFloat32);
  }
  const DType dtype =
      read_dtype(op, "output_dtype", op.has_input(2) ? op.input(2)->dtype() : DType::kUInt8);
  // Unless it is told otherwise, ONNX Runtime divides 16-bit floats in float32.
  const DType precision = read_dtype(op, "precision", DType::kFloat32);
  require(is_float(precision), "the precision is {}", to_string(precision));
  return quantize(op, op.input(0), linear, dtype, precision, op.flag("saturate", true));
}

Results dequantize_linear(Operator& op) {
  Value* y = dequantize(op, op.encoded_input(0), read_axis_and_blocks(op));
  return formats::cast(op.builder(), y, read_dtype(op, "output_dtype", op.input(1)->dtype()));
}

Results dynamic_quantize_linear(Operator& op) {
  const DynamicBytes y = quantize_dynamically(op.builder(), op.input(0));
  return std::vector{y.stored, y.scale, y.zero_point};
}

constexpr Rule kRules[] = {
    {"DequantizeLinear", dequantize_linear},
    {"DynamicQuantizeLinear", dynamic_quantize_linear},
    {"QuantizeLinear", quantize_linear},
    {"com.microsoft.DequantizeLinear", dequantize_linear},
    {"com.microsoft.QuantizeLinear", quantize_linear},
};

}  // namespace

std::span<const Rule> quantize_linear_rules() { return kRules; }

}  // namespace sanderling::onnx
