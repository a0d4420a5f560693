#include "runtime/signature.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "ops/elementwise.h"
#include "ops/indexed.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/reduce.h"
#include "ops/search.h"
#include "ops/shape.h"

namespace sanderling {
namespace {

// Suits image models, which want a multiple of 32, and is a plausible length for sequences.
constexpr std::int64_t kExampleSize = 224;

bool only_passes_values_on(const Op& op) {
  return op.relabeling() || op.as<ops::Reshape>() || op.as<ops::Slice>() || op.as<ops::Cast>() ||
         op.as<ops::Quantize>() || op.as<ops::Dequantize>() || op.as<ops::Reinterpret>();
}

/// The node that computes the value's numbers, or null.
const Node* computing_node(const Value* value) {
  while (value->producer && only_passes_values_on(value->producer->op)) {
    value = value->producer->input(0);
  }
  return value->producer;
}

template <typename Operator>
bool applies(const Node* node, typename Operator::Function function) {
  return node && node->op.as<Operator>() && node->op.as<Operator>()->function == function;
}

/// e / sum(e), where e is an exponential; or exp(x - logsumexp(x)).
bool spells_out_softmax(const Node& node) {
  const auto operand = [](const Node* user, int index) {
    return computing_node(user->input(index));
  };
  if (applies<ops::Binary>(&node, ops::Binary::Function::kDivide)) {
    return applies<ops::Unary>(operand(&node, 0), ops::Unary::Function::kExp) &&
           applies<ops::Reduce>(operand(&node, 1), ops::Reduce::Function::kSum) &&
           operand(operand(&node, 1), 0) == operand(&node, 0);
  }
  return applies<ops::Unary>(&node, ops::Unary::Function::kExp) &&
         applies<ops::Binary>(operand(&node, 0), ops::Binary::Function::kSubtract) &&
         applies<ops::Reduce>(operand(operand(&node, 0), 1), ops::Reduce::Function::kLogSumExp);
}

/// TopK gives only places, at which the values are then taken.
bool takes_top_values(const Node& node) {
  if (!node.op.as<ops::Take>() && !node.op.as<ops::Gather>()) return false;
  return std::ranges::any_of(node.inputs, [](const Value* operand) {
    const Node* places = computing_node(operand);
    return places && places->op.as<ops::TopK>();
  });
}

std::string_view producer_name(const Value* value) {
  const Node* node = computing_node(value);
  if (node == nullptr) return "";
  if (spells_out_softmax(*node)) return "softmax";
  if (takes_top_values(*node)) return ops::TopK::kName;
  const Op& op = node->op;
  if (const auto* unary = op.as<ops::Unary>()) return unary->function_name();
  if (const auto* binary = op.as<ops::Binary>()) return binary->function_name();
  return op.name();
}

std::size_t index_of(const std::vector<TensorInfo>& tensors, std::string_view name,
                     const char* role) {
  const auto found = std::ranges::find(tensors, name, &TensorInfo::name);
  if (found != tensors.end()) return found - tensors.begin();
  fail(ErrorCode::kUnknownName, "there is no {0} named '{1}'; the {0}s are {2}", role, name,
       quote_names(tensors, &TensorInfo::name));
}

}  // namespace

Shape example_shape(Shape shape, const Shape& suggested) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] >= 0) continue;
    const bool is_suggested = suggested.size() == shape.size() && suggested[axis] > 0;
    shape[axis] = is_suggested ? suggested[axis] : (axis == 0 ? 1 : kExampleSize);
  }
  return shape;
}

TensorInfo describe_tensor(const std::string& name, const Type& type) {
  TensorInfo info{.name = name, .dtype = type.dtype(), .has_rank = false};
  if (type.is_quantized()) info.quantization = *type.encoding.quantization;
  return type.has_rank ? with_shape(std::move(info), to_shape(type.shape)) : info;
}

TensorInfo with_shape(TensorInfo info, Shape shape) {
  const bool has_size = info.dtype != DType::kString && std::ranges::count(shape, -1) == 0;
  info.bytes = has_size ? byte_count(info.dtype, shape) : -1;
  info.shape = std::move(shape);
  info.has_rank = true;
  return info;
}

Signature describe_signature(const EntryPoint& entry_point) {
  const Graph& graph = *entry_point.graph;
  Signature signature{entry_point.key};
  std::set<std::string_view> names;
  for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
    const std::string& name = entry_point.input_names[i];
    if (!names.insert(name).second)
      fail(ErrorCode::kInvalidModel, "two inputs are named '{}'", name);
    TensorInfo& info =
        signature.inputs.emplace_back(describe_tensor(name, graph.inputs[i]->type()));
    const bool has_suggestion = i < entry_point.suggested_shapes.size();
    const Shape suggested = has_suggestion ? entry_point.suggested_shapes[i] : Shape();
    info.example_shape =
        example_shape(info.has_rank ? info.shape : Shape(suggested.size(), -1), suggested);
  }
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
    signature.outputs.push_back(
        describe_tensor(entry_point.output_names[i], graph.outputs[i]->type()));
    signature.outputs.back().producer = producer_name(graph.outputs[i]);
  }
  return signature;
}

std::size_t find_signature(const std::vector<Signature>& signatures, std::string_view key) {
  if (key.empty() && signatures.size() == 1) return 0;
  const auto found =
      std::ranges::find(signatures, key.empty() ? "serving_default" : key, &Signature::key);
  if (found != signatures.end()) return found - signatures.begin();
  const std::string keys = quote_names(signatures, &Signature::key);
  if (key.empty()) fail(ErrorCode::kUnknownSignature, "name one of the signatures {}", keys);
  fail(ErrorCode::kUnknownSignature, "there is no signature '{}'; the signatures are {}", key,
       keys);
}

std::size_t input_index(const Signature& signature, std::string_view name) {
  return index_of(signature.inputs, name, "input");
}

std::size_t output_index(const Signature& signature, std::string_view name) {
  return index_of(signature.outputs, name, "output");
}

bool fits(const TensorInfo& input, const Shape& shape) {
  const auto allows = [](std::int64_t wanted, std::int64_t given) {
    return given >= 0 && (wanted == -1 || wanted == given);
  };
  return !input.has_rank || std::ranges::equal(input.shape, shape, allows);
}

void check_input_shape(const TensorInfo& input, const Shape& shape, ErrorCode code) {
  if (fits(input, shape)) return;
  const bool is_dynamic = std::ranges::count(input.shape, -1) > 0;
  fail(code, "input '{}' has shape {}, but the model takes {}{}", input.name, to_string(shape),
       to_string(input.shape), is_dynamic ? ", where -1 is any size" : "");
}

void check_input_type(const TensorInfo& input, DType dtype) {
  if (dtype == input.dtype) return;
  fail(ErrorCode::kWrongType, "input '{}' is {}, but the model takes {}", input.name,
       to_string(dtype), to_string(input.dtype));
}

void fail_as_missing(const TensorInfo& input) {
  fail(ErrorCode::kMissingInput, "input '{}' ({}{}) was not given", input.name,
       to_string(input.dtype), input.has_rank ? to_string(input.shape) : "");
}

std::vector<Shape> input_shapes(const Signature& signature,
                                const std::map<std::string, Shape>& given) {
  std::vector<Shape> shapes;
  for (const TensorInfo& input : signature.inputs) shapes.push_back(input.example_shape);
  for (const auto& [name, shape] : given) {
    const std::size_t index = input_index(signature, name);
    check_input_shape(signature.inputs[index], shape);
    shapes[index] = shape;
  }
  return shapes;
}

}  // namespace sanderling
