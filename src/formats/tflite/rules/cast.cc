// Changes of type and of encoding.
#include "formats/tflite/rules.h"

namespace sanderling::tflite {
namespace {

Results cast(Operator& op) {
  return formats::cast(op.builder(), op.plain_input(0), op.result().dtype);
}

Results quantize(Operator& op) {
  require(op.result().quantization != nullptr, "its output has no scale");
  return op.encode(op.input(0));
}

Results dequantize(Operator& op) {
  Value* x = op.real_input(0);
  require(is_float(x->dtype()), "its input has no scale");
  return formats::cast(op.builder(), x, op.result().dtype);
}

constexpr Rule kRules[] = {
    {"CAST", cast},
    {"DEQUANTIZE", dequantize},
    {"QUANTIZE", quantize},
};

}  // namespace

std::span<const Rule> cast_rules() { return kRules; }

}  // namespace sanderling::tflite
