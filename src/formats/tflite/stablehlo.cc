#include "formats/tflite/stablehlo.h"

#include <algorithm>

#include "base/limits.h"
#include "formats/decompose.h"
#include "ops/movement.h"

namespace sanderling::tflite {
namespace {

using formats::require;
using formats::support;

ops::Binary::Function function_of(std::string_view type, DType dtype) {
  using enum ops::Binary::Function;
  const bool is_boolean = dtype == DType::kBool;
  if (type == "ADD" || type == "STABLEHLO_ADD") return is_boolean ? kMaximum : kAdd;
  if (type == "MUL" || type == "STABLEHLO_MULTIPLY") return is_boolean ? kMinimum : kMultiply;
  if (type == "MAXIMUM" || type == "STABLEHLO_MAXIMUM") return kMaximum;
  if (type == "MINIMUM" || type == "STABLEHLO_MINIMUM") return kMinimum;
  if (is_boolean && (type == "LOGICAL_OR" || type == "STABLEHLO_OR")) return kMaximum;
  if (is_boolean && (type == "LOGICAL_AND" || type == "STABLEHLO_AND")) return kMinimum;
  fail(ErrorCode::kUnsupported, "a body that applies {} to {}", type, to_string(dtype));
}

}  // namespace

Integers hlo_list(const flatbuffers::Vector<std::int64_t>* list) {
  require(length(list) <= std::int64_t{2} * kMaxRank, "an option lists {} axes or sizes",
          length(list));
  return numbers<std::int64_t>(list);
}

Integers other_axes(const Integers& axes, std::int64_t rank) {
  Integers others = formats::count_up(0, rank);
  for (const std::int64_t axis : axes) {
    require(std::erase(others, axis) == 1, "axes {} do not fit rank {}", to_string(axes), rank);
  }
  return others;
}

Integers joined(Integers first, const Integers& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::optional<ops::Binary::Function> body_function(const Operator& op, std::int64_t subgraph) {
  ModelFile& file = op.file();
  const schema::Subgraph& body = element(file.root().subgraphs(), subgraph, "subgraph");
  const Integers inputs = file.integers(body.inputs());
  const Integers outputs = file.integers(body.outputs());
  support(inputs.size() == 2 && outputs.size() == 1, "a body with {} inputs and {} outputs",
          inputs.size(), outputs.size());
  if (outputs[0] == inputs[1] && length(body.operators()) == 0) return std::nullopt;
  support(length(body.operators()) == 1, "a body of {} operators", length(body.operators()));
  const schema::Operator& only = element(body.operators(), 0, "operator");
  support(std::ranges::is_permutation(file.integers(only.inputs()), inputs) &&
              file.integers(only.outputs()) == outputs,
          "a body that does not combine its two inputs");
  support(options_of<schema::AddOptions>(only).activation() == schema::Activation::kNone &&
              options_of<schema::MultiplyOptions>(only).activation() == schema::Activation::kNone,
          "a body with a fused activation");
  return function_of(file.operator_type(only), op.result().dtype);
}

Value* pad_axes(Builder& builder, Value* x, const Integers& before, const Integers& after,
                Value* element) {
  require(std::ssize(before) == x->rank() && std::ssize(after) == x->rank(),
          "pads {} and {} do not fit shape {}", to_string(before), to_string(after),
          to_string(x->shape()));
  return builder.add(ops::Pad{}, {x, ops::integers(builder, joined(before, after)), element});
}

}  // namespace sanderling::tflite
