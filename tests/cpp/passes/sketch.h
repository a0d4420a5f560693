/// Small graphs, written as an importer would write them, and what the passes make of them.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "ops/build.h"
#include "ops/conv.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "support/run_graph.h"
#include "support/tensors.h"

namespace sanderling::test {

using enum ops::Unary::Function;
using enum ops::Binary::Function;

inline Encoding int8(float scale, int zero_point = 0) {
  return Encoding::quantized(DType::kInt8, scale, zero_point);
}
inline Encoding uint8(float scale, int zero_point = 128) {
  return Encoding::quantized(DType::kUInt8, scale, zero_point);
}

class Sketch {
 public:
  explicit Sketch(std::uint64_t seed = 1) : random(seed) {}

  /// An input, and random values to run it on. A size of -n is dynamic, and n in the run.
  Value* input(Shape shape, const Encoding& encoding = {});
  /// A random constant.
  Value* constant(const Shape& shape, const Encoding& encoding = {});
  Value* number(double value) { return ops::scalar(builder, value, {}); }
  Value* list(const Integers& values) { return ops::integers(builder, values); }
  /// Random int8 weights with a scale, a power of two, for each index along `axis`.
  Value* per_channel_weights(const Shape& shape, int axis = 0);

  /// Each of these nodes stands for a source operator of its own.
  Value* add(Op op, std::vector<Value*> inputs, std::optional<Encoding> result = std::nullopt);
  Value* unary(ops::Unary::Function function, Value* x) { return add(ops::Unary{function}, {x}); }
  Value* clamp(Value* x, float lowest, float highest);
  Value* binary(ops::Binary::Function function, Value* a, Value* b);
  Value* transpose(Value* x, const Permutation& permutation);
  Value* reshape(Value* x, const Integers& sizes);
  Value* quantize(Value* x, const Encoding& encoding) {
    return add(ops::Quantize{}, {x}, encoding);
  }
  Value* dequantize(Value* x) { return add(ops::Dequantize{}, {x}); }
  /// With OHWI weights, and padding that keeps the size.
  Value* conv(Value* x, Value* weights, Value* bias = nullptr, std::optional<Encoding> result = {});
  /// The same with random float weights and bias.
  Value* conv(Value* x, std::int64_t channels);
  Value* conv_channels_first(Value* x, std::int64_t channels);

  /// Makes these the outputs, and optimises a copy of the graph.
  void optimize(const std::vector<Value*>& outputs);
  /// Whether the copy still names every source operator that led to an output, and gives the same
  /// results: floats within rounding, and integers within `steps`.
  testing::AssertionResult is_equivalent(int steps = 0) const;
  /// Optimises, expects equivalence, and returns the copy's summary().
  std::string plan(const std::vector<Value*>& outputs, int steps = 0);

  Random random;
  std::shared_ptr<Graph> graph = new_graph();
  Builder builder{*graph};
  std::vector<Tensor> inputs;
  std::shared_ptr<Graph> optimized;
};

/// The nodes in order, such as "transpose conv+clamp+add:uint8". The type is left out for floats.
std::string summary(const Graph& graph);

}  // namespace sanderling::test
