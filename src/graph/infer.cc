#include "graph/infer.h"

#include <algorithm>

#include "graph/evaluate.h"

namespace sanderling {
namespace {

bool is_small(const Type& type) {
  return type.is_ranked_tensor() && all_constant(type.shape) &&
         product(type.shape).value() <= kSmallTensor;
}

bool has_long_text(const Tensor& data) {
  constexpr std::size_t kLongestText = 256;
  const auto is_long = [](const std::string& text) { return text.size() > kLongestText; };
  return data.dtype() == DType::kString && std::ranges::any_of(data.values<std::string>(), is_long);
}

bool can_compute_now(const Node& node, std::span<const Fact* const> inputs,
                     std::span<const Fact> outputs) {
  const auto is_small_constant = [](const Fact* input) {
    return input == nullptr ||
           (input->data && is_small(input->type) && !has_long_text(*input->data));
  };
  const auto is_small_and_open = [](const Fact& output) {
    return !output.data && is_small(output.type);
  };
  return !node.op.allocates_outputs() && std::ranges::all_of(inputs, is_small_constant) &&
         std::ranges::all_of(outputs, is_small_and_open);
}

}  // namespace

const Fact& InferContext::fact(int index) const {
  require(has_input(index), "operand {} is missing", index);
  return *inputs_[index];
}

const Type& InferContext::input(int index) const {
  const Type& type = fact(index).type;
  require(type.kind == ValueKind::kTensor, "operand {} is not a tensor", index);
  support(type.has_rank, "the rank of operand {} is not known", index);
  return type;
}

Dims InferContext::list(int index) const {
  const Type& type = input(index);
  require((type.dtype() == DType::kInt32 || type.dtype() == DType::kInt64) && !type.is_quantized(),
          "operand {} must hold int32 or int64", index);
  if (!all_constant(type.shape)) {
    throw NeedsRunTime(fmt::format("the length of operand {} is not fixed", index));
  }
  require(is_small(type), "operand {} is too long for a list of sizes or axes", index);
  const Fact& operand = fact(index);
  return operand.contents ? *operand.contents : unknown_dims(product(type.shape).value());
}

Encoding InferContext::result_encoding() const {
  return node_.result ? *node_.result : movable_encoding(0);
}

const Encoding& InferContext::movable_encoding(int index) const {
  const Encoding& encoding = input(index).encoding;
  support(!encoding.quantization || encoding.is_per_tensor(),
          "operand {} is quantised with more than one scale", index);
  return encoding;
}

void InferContext::add_output(Type type, std::optional<Dims> contents) {
  verify(type);
  outputs_.push_back({.type = std::move(type), .contents = std::move(contents)});
  outputs_.back().complete();
}

void InferContext::reject(ErrorCode code, fmt::string_view format,
                          fmt::format_args arguments) const {
  constexpr std::size_t kMostShown = 8;
  std::string types;
  for (const Fact* input : inputs_.first(std::min(inputs_.size(), kMostShown))) {
    if (input != nullptr) types += (types.empty() ? "" : ", ") + to_string(input->type);
  }
  fail(code, "{} (operands: {})", fmt::vformat(format, arguments), types);
}

std::vector<Fact> infer(const Node& node, std::span<const Fact* const> inputs) {
  InferContext context(node, inputs);
  node.op.infer(context);
  std::vector<Fact> outputs = context.take_outputs();
  if (can_compute_now(node, inputs, outputs)) compute_constants(node, inputs, outputs, Stop());
  return outputs;
}

}  // namespace sanderling
