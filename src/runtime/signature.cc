#include "runtime/signature.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "ops/elementwise.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/shape.h"

namespace sanderling {
namespace {

// Suits image models, which want a multiple of 32, and is a plausible length for sequences.
constexpr std::int64_t kExampleSize = 224;

TensorInfo describe_tensor(const std::string& name, const Value& value) {
  TensorInfo info{name, value.dtype(), to_shape(value.shape())};
  if (value.encoding().quantization) info.quantization = *value.encoding().quantization;
  return info;
}

Shape example_shape(Shape shape, const Shape& suggested) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] >= 0) continue;
    const bool is_suggested = suggested.size() == shape.size() && suggested[axis] > 0;
    shape[axis] = is_suggested ? suggested[axis] : (axis == 0 ? 1 : kExampleSize);
  }
  return shape;
}

bool only_passes_values_on(const Op& op) {
  return op.relabeling() || op.as<ops::Reshape>() || op.as<ops::Slice>() || op.as<ops::Cast>() ||
         op.as<ops::Quantize>() || op.as<ops::Dequantize>() || op.as<ops::Reinterpret>();
}

std::string_view producer_name(const Value* value) {
  while (value->producer && only_passes_values_on(value->producer->op)) {
    value = value->producer->input(0);
  }
  if (value->producer == nullptr) return "";
  const Op& op = value->producer->op;
  if (const auto* unary = op.as<ops::Unary>()) return unary->function_name();
  if (const auto* binary = op.as<ops::Binary>()) return binary->function_name();
  return op.name();
}

}  // namespace

Signature describe_signature(const EntryPoint& entry_point) {
  const Graph& graph = *entry_point.graph;
  Signature signature{entry_point.key};
  std::set<std::string_view> names;
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    const std::string& name = entry_point.input_names[i];
    if (!names.insert(name).second)
      fail(ErrorCode::kInvalidModel, "two inputs are named '{}'", name);
    TensorInfo& info = signature.inputs.emplace_back(describe_tensor(name, *graph.inputs[i]));
    const bool has_suggestion = i < entry_point.suggested_shapes.size();
    info.example_shape =
        example_shape(info.shape, has_suggestion ? entry_point.suggested_shapes[i] : Shape());
  }
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    signature.outputs.push_back(describe_tensor(entry_point.output_names[i], *graph.outputs[i]));
    signature.outputs.back().producer = producer_name(graph.outputs[i]);
  }
  return signature;
}

const TensorInfo& find_input(const Signature& signature, std::string_view name) {
  const auto found = std::ranges::find(signature.inputs, name, &TensorInfo::name);
  if (found != signature.inputs.end()) return *found;
  fail(ErrorCode::kUnknownName, "there is no input named '{}'; the inputs are {}", name,
       quote_names(signature.inputs, &TensorInfo::name));
}

void check_input_shape(const TensorInfo& input, const Shape& shape) {
  const auto fits = [](std::int64_t wanted, std::int64_t given) {
    return given >= 0 && (wanted == -1 || wanted == given);
  };
  if (std::ranges::equal(input.shape, shape, fits)) return;
  const bool is_dynamic = std::ranges::count(input.shape, -1) > 0;
  fail(ErrorCode::kWrongShape, "input '{}' has shape {}, but the model takes {}{}", input.name,
       to_string(shape), to_string(input.shape), is_dynamic ? ", where -1 is any size" : "");
}

}  // namespace sanderling
