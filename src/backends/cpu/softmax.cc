#include "ops/softmax.h"

#include <algorithm>

#include "backends/cpu/encodings.h"
#include "backends/cpu/grid.h"
#include "backends/cpu/lowerings.h"
#include "kernels/reduce.h"
#include "ops/indexing.h"

namespace sanderling::cpu {
namespace {

/// A tile takes whole axes, so a longer one is left to the reference, which can stop inside it.
constexpr std::int64_t kLongestAxis = 1 << 19;

Task float_task(const kernels::SoftmaxKernels& family, float beta, const ops::AxisSplit& split,
                int threads) {
  const bool along_rows = split.inner == 1;
  const Grid grid(
      {1, split.outer, split.inner},
      {static_cast<double>(split.length) + (along_rows ? 40 : 0), threads, along_rows ? 1 : 16});
  const auto run = [=](std::int64_t tile, const StepMemory& memory) {
    const Box box = grid[tile];
    const auto call = [&](std::int64_t outer, kernels::Extent extent, std::int64_t stride) {
      const std::int64_t offset = (outer * split.length * split.inner + box.columns.first) * 4;
      return kernels::MapCall{memory.inputs[0] + offset, memory.output + offset, extent, stride};
    };
    if (along_rows) {
      return family.along_rows(call(box.rows.first, {box.rows.count, split.length}, split.length),
                               beta);
    }
    for (std::int64_t outer = box.rows.first; outer < box.rows.end(); ++outer) {
      family.down_columns(call(outer, {split.length, box.columns.count}, split.inner), beta);
    }
  };
  return {grid.tiles(), run};
}

/// The reference's arithmetic along the last axis, with its weights in a table.
struct ByteSoftmax {
  ByteSoftmax(const ops::Softmax& op, const Encoding& input, const Encoding& result,
              kernels::InstructionSet set)
      : flip(byte_coding(input).flip),
        coding(byte_coding(result)),
        quantize(kernels::conversion_kernels(set).quantize) {
    for (std::size_t distance = 0; distance < weights.size(); ++distance) {
      weights[distance] = op.weight(static_cast<double>(distance), input.scale());
    }
  }

  void run_row(std::span<const std::uint8_t> row, std::byte* output, std::byte* scratch) const {
    int greatest = 0;
    for (const std::uint8_t byte : row) greatest = std::max(greatest, byte ^ flip);
    double sum = 0;
    for (const std::uint8_t byte : row) sum += weights[greatest - (byte ^ flip)];
    auto* share = reinterpret_cast<float*>(scratch);
    for (const std::uint8_t byte : row)
      *share++ = static_cast<float>(weights[greatest - (byte ^ flip)] / sum);
    quantize({scratch, output, {1, std::ssize(row)}, 0}, coding);
  }

  Task task(const ops::AxisSplit& split, int threads) const {
    const std::int64_t length = split.length;
    const Grid grid({1, 1, split.outer}, {static_cast<double>(length) * 10 + 40, threads});
    const auto run = [=, *this](std::int64_t tile, const StepMemory& memory) {
      const Range rows = grid[tile].columns;
      for (std::int64_t row = rows.first; row < rows.end(); ++row) {
        run_row(std::span(memory.input<std::uint8_t>(0) + row * length, length),
                memory.output + row * length, memory.scratch);
      }
    };
    return {grid.tiles(), run, length * 4};
  }

  std::array<double, 256> weights = {};  // By distance below the greatest.
  int flip;
  kernels::ByteCoding coding;
  decltype(kernels::ConversionKernels::quantize) quantize;
};

}  // namespace

Step lower_softmax(const Node& node, const Target& target) {
  const ops::Softmax op = *node.op.as<ops::Softmax>();
  const Encoding& input = node.input(0)->encoding();
  const Encoding& result = node.output()->encoding();
  if (is_float32(input) && is_float32(result)) {
    const kernels::SoftmaxKernels family = kernels::softmax_kernels(target.set);
    return {"softmax_f32", [=](const StepShapes& shapes) -> std::optional<Task> {
              const ops::AxisSplit split(shapes.input(0), op.axis);
              if (split.length * std::min<std::int64_t>(split.inner, 16) > kLongestAxis)
                return std::nullopt;
              return float_task(family, op.beta, split, shapes.threads);
            }};
  }
  if (!is_bytes(input) || !is_bytes(result)) return {};
  const ByteSoftmax softmax(op, input, result, target.set);
  return {"softmax_u8", [=](const StepShapes& shapes) -> std::optional<Task> {
            const ops::AxisSplit split(shapes.input(0), op.axis);
            if (split.inner != 1 || split.length > kLongestAxis) return std::nullopt;
            return softmax.task(split, shapes.threads);
          }};
}

}  // namespace sanderling::cpu
