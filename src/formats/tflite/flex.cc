#include "formats/tflite/flex.h"

#include <algorithm>

namespace sanderling::tflite {

std::vector<Value*> all_inputs(const Operator& op) {
  std::vector<Value*> values(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) values[i] = op.input(i);
  return values;
}

Value* float_input(const Operator& op, int index) {
  Value* x = op.input(index);
  support(is_float(x->dtype()), "element type {}", to_string(x->dtype()));
  return x;
}

void Builtin::finish(schema::Options type, flatbuffers::Offset<void> options) {
  schema::OperatorBuilder table(bytes_);
  table.add_options_type(type);
  table.add_options(options);
  bytes_.Finish(table.Finish());
}

std::vector<Value*> Builtin::apply(const Operator& op, const std::vector<Value*>& operands) const {
  std::vector<Encoding> results(op.output_count());
  for (int i = 0; i < op.output_count(); ++i) results[i] = op.result(i);
  return import(op, operands, std::move(results));
}

Value* Builtin::apply_inside(const Operator& op, const std::vector<Value*>& operands) const {
  return import(op, operands, {operands.at(0)->encoding()}).at(0);
}

std::vector<Value*> Builtin::import(const Operator& op, const std::vector<Value*>& operands,
                                    std::vector<Encoding> results) const {
  require(!results.empty(), "it has no output");
  const Rule* rule = find_rule(type_);
  ensure(rule != nullptr, "a Flex operator stands for a built-in one that has a rule");
  std::vector<Operand> inputs(operands.size());
  for (std::size_t i = 0; i < operands.size(); ++i) inputs[i].value = operands[i];
  Operator builtin(op.importer(),
                   *flatbuffers::GetRoot<schema::Operator>(bytes_.GetBufferPointer()),
                   std::move(inputs), std::move(results));
  return rule->import(builtin).values;
}

Builtin strided_slice_of(const NodeDefinition& node) {
  return {"STRIDED_SLICE",
          schema::CreateStridedSliceOptions,
          node.integer("begin_mask", 0),
          node.integer("end_mask", 0),
          node.integer("ellipsis_mask", 0),
          node.integer("new_axis_mask", 0),
          node.integer("shrink_axis_mask", 0),
          /*ends_are_offsets=*/false};
}

int channel_axis(const NodeDefinition& node, int rank) {
  const std::string format = node.text("data_format", "NHWC");
  require(rank >= 2, "the input has rank {}", rank);
  if (format == "NHWC" || format == "NDHWC") return rank - 1;
  support(format == "NCHW" || format == "NCDHW", "data format '{}'", format);
  return 1;
}

Integers spatial_entries(const NodeDefinition& node, std::string_view name) {
  const Integers entries = node.integers(name, {1, 1, 1, 1});
  require(entries.size() == 4, "'{}' must have 4 entries", name);
  support(entries[0] == 1 && entries[3] == 1, "'{}' along the batch or the channels", name);
  return {entries[1], entries[2]};
}

formats::Windows flex_windows(const NodeDefinition& node, std::int64_t height, std::int64_t width) {
  support(channel_axis(node, 4) == 3, "channels that come first");
  const Integers strides = spatial_entries(node, "strides");
  const Integers dilations = spatial_entries(node, "dilations");
  const std::string padding = node.text("padding", "");
  support(padding == "SAME" || padding == "VALID" || padding == "EXPLICIT", "padding '{}'",
          padding);
  const Integers pads =
      padding == "EXPLICIT" ? node.integers("explicit_paddings", {}) : Integers(8);
  require(pads.size() == 8 && pads[0] == 0 && pads[1] == 0 && pads[6] == 0 && pads[7] == 0 &&
              std::ranges::min(pads) >= 0,
          "the explicit padding is {}", to_string(pads));
  formats::Windows windows{{{height, strides[0], dilations[0], pads[2], pads[3]},
                            {width, strides[1], dilations[1], pads[4], pads[5]}}};
  if (padding == "SAME") windows.padding = ops::Window::Padding::kSameUpper;
  windows.check();
  return windows;
}

}  // namespace sanderling::tflite
