// The layers of a NeuralNetwork that count, sort, or work at places that other blobs name.
#include "formats/coreml/layer.h"
#include "formats/coreml/rules.h"

namespace sanderling::coreml {
namespace {

Results gather_layer(Operator& op) {
  const Layer layer(op);
  return op.call(
      op.operation().type == "gather" ? "gather" : "gather_along_axis",
      {{"x", layer.input()}, {"indices", layer.integer_input(1)}, {"axis", layer.integer(1)}});
}

Results gather_nd_layer(Operator& op) {
  const Layer layer(op);
  Value* y = op.call("gather_nd", {{"x", layer.input()}, {"indices", layer.integer_input(1)}});
  return y->rank() == 0 ? formats::flatten(op.builder(), y) : y;
}

Value* scatter_as(Operator& op, std::string_view type, Message::Number mode_field) {
  const Layer layer(op);
  const char* mode = option_at(layer.integer(mode_field),
                               {"update", "add", "sub", "mul", "div", "max", "min"}, "mode");
  return op.call(type, {{"data", layer.input()},
                        {"indices", layer.integer_input(1)},
                        {"updates", layer.input(2)},
                        {"axis", layer.integer(1)},
                        {"mode", mode}});
}

Results scatter_layer(Operator& op) { return scatter_as(op, "scatter", 2); }

Results scatter_along_axis_layer(Operator& op) { return scatter_as(op, "scatter_along_axis", 2); }

Results scatter_nd_layer(Operator& op) { return scatter_as(op, "scatter_nd", 1); }

/// Its lists may be longer than the input has axes.
Results slice_dynamic_layer(Operator& op) {
  const Layer layer(op);
  support(layer.inputs().size() <= 3, "strides or masks that are inputs");
  const auto per_axis = [&](Message::Number field, std::int64_t fallback) {
    Integers values = layer.integers(field);
    values.resize(layer.input()->rank(), fallback);
    return values;
  };
  Value* ends = layer.inputs().size() > 2 ? layer.integer_input(2)
                                          : ops::integers(op.builder(), per_axis(3, 1));
  Value* y = op.call("slice_by_index", {{"x", layer.input()},
                                        {"begin", layer.integer_input(1)},
                                        {"begin_mask", per_axis(2, 0)},
                                        {"end", ends},
                                        {"end_mask", per_axis(4, 0)},
                                        {"stride", per_axis(5, 1)},
                                        {"squeeze_mask", per_axis(6, 0)}});
  return y->rank() == 0 ? formats::flatten(op.builder(), y) : y;
}

/// The end, the start and the step are inputs, and those that are left out are fields.
Results range_layer(Operator& op) {
  const Layer layer(op);
  const auto number = [&](Message::Number field) {
    return field <= layer.inputs().size() ? ops::reshape(op.builder(), layer.input(field - 1), {})
                                          : ops::scalar(op.builder(), layer.real(field), {});
  };
  return op.call("range_1d", {{"end", number(1)}, {"start", number(2)}, {"step", number(3)}});
}

Results one_hot_layer(Operator& op) {
  const Layer layer(op);
  Value* size = layer.inputs().size() > 1 ? layer.integer_input(1)
                                          : ops::integers(op.builder(), {layer.integer(1)});
  return op.call("one_hot", {{"indices", layer.integer_input(0)},
                             {"one_hot_vector_size", size},
                             {"axis", layer.integer(2)},
                             {"on_value", layer.real(3)},
                             {"off_value", layer.real(4)}});
}

Results non_zero_layer(Operator& op) { return op.call("non_zero", {{"x", Layer(op).input()}}); }

Results band_part_layer(Operator& op) {
  const Layer layer(op);
  return op.call("band_part",
                 {{"x", layer.input()}, {"lower", layer.integer(1)}, {"upper", layer.integer(2)}});
}

Results arg_sort_layer(Operator& op) {
  const Layer layer(op);
  return op.call("argsort",
                 {{"x", layer.input()}, {"axis", layer.integer(1)}, {"ascending", !layer.flag(2)}});
}

Results cumulative_sum_layer(Operator& op) {
  const Layer layer(op);
  return op.call("cumsum", {{"x", layer.input()},
                            {"axis", layer.integer(1)},
                            {"exclusive", layer.flag(2)},
                            {"reverse", layer.flag(3)}});
}

Results sliding_windows_layer(Operator& op) {
  const Layer layer(op);
  return op.call("sliding_windows", {{"x", layer.input()},
                                     {"axis", layer.integer(1)},
                                     {"size", layer.integer(2)},
                                     {"stride", layer.integer(3)}});
}

constexpr Rule kRules[] = {
    {"layer.argSort", arg_sort_layer},
    {"layer.cumSum", cumulative_sum_layer},
    {"layer.gather", gather_layer},
    {"layer.gatherAlongAxis", gather_layer},
    {"layer.gatherND", gather_nd_layer},
    {"layer.matrixBandPart", band_part_layer},
    {"layer.oneHot", one_hot_layer},
    {"layer.rangeDynamic", range_layer},
    {"layer.rangeStatic", range_layer},
    {"layer.scatter", scatter_layer},
    {"layer.scatterAlongAxis", scatter_along_axis_layer},
    {"layer.scatterND", scatter_nd_layer},
    {"layer.sliceDynamic", slice_dynamic_layer},
    {"layer.slidingWindows", sliding_windows_layer},
    {"layer.whereNonZero", non_zero_layer},
};

}  // namespace

std::span<const Rule> indexing_layers_rules() { return kRules; }

}  // namespace sanderling::coreml
