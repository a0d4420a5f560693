#include "passes/sketch.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "ops/shape.h"
#include "passes/match.h"
#include "passes/optimize.h"

namespace sanderling::test {
namespace {

/// The source operators of the nodes, constants and inputs that lead to an output.
std::vector<const SourceOperator*> live_sources(const Graph& graph) {
  std::set<const Value*> live(graph.outputs.begin(), graph.outputs.end());
  std::vector<Sources> sets;
  for (const Node& node : std::views::reverse(graph.nodes)) {
    if (!live.contains(node.output())) continue;
    live.insert(node.inputs.begin(), node.inputs.end());
    sets.push_back(node.sources);
  }
  for (const Value* value : live) {
    if (value) sets.push_back(value->sources);
  }
  return graph.provenance->list(sets);
}

double rounding_error(const Tensor& expected) {
  double largest = 1;
  for (const double number : numbers(expected)) {
    if (std::isfinite(number)) largest = std::max(largest, std::abs(number));
  }
  return 2e-5 * largest;
}

std::string name_of(const Node& node) {
  if (const auto* unary = node.op.as<ops::Unary>()) return std::string(unary->function_name());
  if (const auto* binary = node.op.as<ops::Binary>()) return std::string(binary->function_name());
  std::string name(node.op.name());
  if (!passes::product_of(node.output())) return name;
  for (const ops::EpilogueStep& step : passes::epilogue_of(node)) {
    const auto* unary = std::get_if<ops::Unary>(&step.operation);
    name.append("+").append(unary ? unary->function_name() : "add");
  }
  return name;
}

}  // namespace

Value* Sketch::input(Shape shape, const Encoding& encoding) {
  Shape declared = shape;
  for (std::int64_t& size : declared) size = std::max<std::int64_t>(size, -1);
  for (std::int64_t& size : shape) size = std::abs(size);
  inputs.push_back(random.tensor(encoding.dtype, shape));
  return builder.input(encoding, declared);
}

Value* Sketch::constant(const Shape& shape, const Encoding& encoding) {
  return builder.constant(random.tensor(encoding.dtype, shape), encoding.quantization);
}

Value* Sketch::per_channel_weights(const Shape& shape, int axis) {
  Quantization quantization{{}, std::vector<std::int32_t>(shape[axis]), axis};
  quantization.scales.resize(shape[axis]);
  for (float& scale : quantization.scales) scale = random.pick({0x1p-8F, 0x1p-9F});
  return constant(shape, Encoding::quantized(DType::kInt8, quantization));
}

Value* Sketch::add(Op op, std::vector<Value*> inputs, std::optional<Encoding> result) {
  const std::string name = std::to_string(graph->nodes.size());
  builder.begin_source({name, std::string(op.name()), name});
  return builder.add(std::move(op), std::move(inputs), std::move(result));
}

Value* Sketch::clamp(Value* x, float lowest, float highest) {
  return add(ops::Unary{kClamp, lowest, highest}, {x});
}

Value* Sketch::binary(ops::Binary::Function function, Value* a, Value* b) {
  return add(ops::Binary{function}, {a, b});
}

Value* Sketch::transpose(Value* x, const Permutation& permutation) {
  return add(ops::Transpose{permutation}, {x});
}

Value* Sketch::reshape(Value* x, const Integers& sizes) {
  return add(ops::Reshape{}, {x, list(sizes)});
}

Value* Sketch::conv(Value* x, Value* weights, Value* bias, std::optional<Encoding> result) {
  ops::Conv conv;
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t size = weights->shape()[1 + axis].value();
    conv.window.axes[axis] = {.size = size, .pad_before = size / 2, .pad_after = (size - 1) / 2};
  }
  return add(conv, {x, weights, bias}, std::move(result));
}

Value* Sketch::conv(Value* x, std::int64_t channels) {
  Value* weights = constant({channels, 3, 3, x->shape()[3].value()});
  return conv(x, weights, constant({channels}));
}

Value* Sketch::conv_channels_first(Value* x, std::int64_t channels) {
  Value* y = conv(ops::change_layout(builder, x, ops::kToChannelsLast), channels);
  return ops::change_layout(builder, y, ops::kToChannelsFirst);
}

void Sketch::optimize(const std::vector<Value*>& outputs) {
  for (Value* output : outputs) builder.output(output);
  optimized = clone(*graph);
  passes::optimize(*optimized, Stop());
}

testing::AssertionResult Sketch::is_equivalent(int steps) const {
  const std::string graphs = "\nbefore: " + summary(*graph) + "\nafter: " + summary(*optimized);
  if (live_sources(*optimized) != live_sources(*graph)) {
    return testing::AssertionFailure() << "a source operator is lost" << graphs;
  }
  const std::vector<Tensor> expected = run_reference(*graph, inputs);
  const std::vector<Tensor> actual = run_reference(*optimized, inputs);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double tolerance = is_float(expected[i].dtype()) ? rounding_error(expected[i]) : steps;
    testing::AssertionResult result = close(actual[i], expected[i], tolerance);
    if (!result) return result << " in output " << i << graphs;
  }
  return testing::AssertionSuccess();
}

std::string Sketch::plan(const std::vector<Value*>& outputs, int steps) {
  optimize(outputs);
  EXPECT_TRUE(is_equivalent(steps));
  return summary(*optimized);
}

std::string summary(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes) {
    text += (text.empty() ? "" : " ") + name_of(node);
    if (is_8_bit(node.output()->dtype()))
      text.append(":").append(to_string(node.output()->dtype()));
  }
  return text;
}

}  // namespace sanderling::test
