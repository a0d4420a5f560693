#include "formats/tflite/operator.h"

#include <limits>

#include "formats/decompose.h"
#include "ops/quantize.h"

namespace sanderling::tflite {

Value* Operator::input(int index) const {
  formats::require(has_input(index), "input {} is missing", index);
  return inputs_[index];
}

const Encoding& Operator::result(int index) const {
  formats::require(index < output_count(), "output {} is missing", index);
  return outputs_[index];
}

Value* Operator::plain_input(int index) const {
  return ops::reinterpret(builder_, input(index), nullptr);
}

Value* Operator::moved_input(int index) const {
  Value* x = input(index);
  formats::require(x->dtype() == result().dtype, "input {} is {}, but the output is {}", index,
                   to_string(x->dtype()), to_string(result().dtype));
  return ops::reinterpret(builder_, x, result().quantization);
}

Value* Operator::real_input(int index) const {
  Value* x = input(index);
  return x->type().is_quantized() ? builder_.add(ops::Dequantize{}, {x}) : x;
}

Value* Operator::add(Op op, std::vector<Value*> inputs) const {
  if (!result().quantization) return builder_.add(std::move(op), std::move(inputs));
  return builder_.add(std::move(op), std::move(inputs), result());
}

Value* Operator::encode(Value* x) const {
  return result().quantization ? ops::quantize(builder_, x, result()) : x;
}

Value* Operator::activate(Value* x, schema::Activation activation) const {
  using enum schema::Activation;
  switch (activation) {
    case kNone: return x;
    case kRelu: return ops::clamp(builder_, x, 0, std::numeric_limits<float>::infinity());
    case kReluMinusOneToOne: return ops::clamp(builder_, x, -1, 1);
    case kRelu6: return ops::clamp(builder_, x, 0, 6);
    default: fail(ErrorCode::kUnsupported, "fused activation {}", static_cast<int>(activation));
  }
}

}  // namespace sanderling::tflite
