#include "formats/tflite/operator.h"

#include <limits>

#include "formats/decompose.h"
#include "formats/tflite/subgraph_importer.h"
#include "ops/quantize.h"

namespace sanderling::tflite {

std::span<const std::byte> custom_options_of(ModelFile& file, const schema::Operator& table) {
  std::span<const std::byte> options;
  if (length(table.custom_options()) > 0) {
    options =
        std::as_bytes(std::span(table.custom_options()->data(), table.custom_options()->size()));
  } else if (const std::uint64_t offset = table.custom_options_offset(); offset > 1) {
    const std::size_t end = file.bytes().size();
    require(offset <= end && table.custom_options_size() <= end - offset,
            "its options end after the file, which may be truncated");
    options = file.bytes().subspan(offset, table.custom_options_size());
  }
  file.charge(options.size());
  return options;
}

Operator::Operator(SubgraphImporter& importer, const schema::Operator& table,
                   std::vector<Operand> inputs, std::vector<Encoding> outputs)
    : importer_(importer),
      builder_(importer.builder()),
      file_(importer.file()),
      table_(table),
      inputs_(std::move(inputs)),
      outputs_(std::move(outputs)) {}

const Operand& Operator::operand(int index) const {
  require(has_input(index), "input {} is missing", index);
  return inputs_[index];
}

Value* Operator::input(int index) const {
  const Operand& given = operand(index);
  support(given.kind != TensorKind::kComplex, "element type complex64");
  support(given.kind != TensorKind::kHandle, "element type resource");
  support(given.value->type().kind == ValueKind::kTensor, "element type variant");
  return given.value;
}

Value* Operator::complex_input(int index) const {
  const Operand& given = operand(index);
  require(given.kind == TensorKind::kComplex, "input {} must be complex64", index);
  require(given.value->dtype() == DType::kFloat32 && given.value->rank() > 0 &&
              given.value->shape().back() == 2,
          "input {} does not hold complex numbers", index);
  return given.value;
}

void Operator::assign(int input, Value* value) const {
  const Operand& state = operand(input);
  require(state.variable >= 0, "input {} must be a variable", input);
  if (value->dtype() != state.value->dtype() && state.value->type().is_quantized()) {
    value = ops::quantize(builder_, value, state.value->encoding());
  }
  assignments_.emplace_back(state.variable, value);
}

Encoding Operator::intermediate(int index) const {
  require(index < intermediate_count(), "intermediate {} is missing", index);
  return file_.encoding(importer_.tensor(file_.integers(table_.intermediates())[index]));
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
