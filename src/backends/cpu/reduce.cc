#include "backends/cpu/reduce.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "backends/cpu/encodings.h"
#include "backends/cpu/grid.h"
#include "backends/cpu/lowerings.h"
#include "graph/elements.h"
#include "kernels/reduce.h"

namespace sanderling::cpu {
namespace {

using enum ops::Reduce::Function;

ops::Binary combination(ops::Reduce::Function function) {
  if (function == kMaximum) return {ops::Binary::Function::kMaximum};
  if (function == kMinimum) return {ops::Binary::Function::kMinimum};
  return {ops::Binary::Function::kAdd};
}

/// A kernel reduces a chunk of the axis at a time, and the chunks are combined as doubles. That
/// keeps long sums accurate, or exact for bytes, and lets a long one stop.
class ReduceTask {
 public:
  ReduceTask(const Reduction& reduction, const std::array<std::int64_t, 3>& sizes, int threads)
      : reduction_(reduction),
        combine_(combination(reduction.function)),
        length_(sizes[1]),
        inner_(sizes[2]),
        along_rows_(inner_ == 1 && is_float32(reduction.input)),
        grid_({1, along_rows_ ? 1 : sizes[0], along_rows_ ? sizes[0] : inner_},
              {static_cast<double>(length_) / 8 + 8, threads, along_rows_ ? 1 : 16, kMostResults}),
        kernels_(kernels::reduce_kernels(reduction.set)),
        floats_(
            (along_rows_ ? kernels_.along_rows : kernels_.down_columns)(combine_.function_name())),
        quantize_(kernels::conversion_kernels(reduction.set).quantize) {}

  Task task() const { return {grid_.tiles(), *this, sizeof(Scratch)}; }

  void operator()(std::int64_t tile, const StepMemory& memory) const {
    const Box box = grid_[tile];
    Scratch& scratch = *reinterpret_cast<Scratch*>(memory.scratch);
    const std::int64_t chunk = along_rows_ ? 4096 : 256;
    for (std::int64_t outer = box.rows.first; outer < box.rows.end(); ++outer) {
      for (std::int64_t done = 0; done < length_; done += chunk) {
        if (done > 0 && memory.stop->requested()) return;
        reduce_chunk(memory, outer, {done, std::min(chunk, length_ - done)}, box.columns, scratch);
      }
      store(memory, outer * inner_ + box.columns.first, box.columns.count, scratch);
    }
  }

 private:
  static constexpr std::int64_t kMostResults = 1024;
  struct Scratch {
    std::array<double, kMostResults> totals;
    std::array<float, kMostResults> floats;
    std::array<std::int32_t, kMostResults> integers;
  };

  void reduce_chunk(const StepMemory& memory, std::int64_t outer, Range chunk, Range results,
                    Scratch& scratch) const {
    const auto take = [&](const auto& parts) {
      for (std::int64_t i = 0; i < results.count; ++i) {
        scratch.totals[i] =
            chunk.first == 0 ? parts[i] : combine_.apply(scratch.totals[i], parts[i]);
      }
    };
    const std::int64_t first = (outer * length_ + chunk.first) * inner_ + results.first;
    if (along_rows_) {
      floats_(memory.input<float>(0) + results.first * length_ + chunk.first,
              {results.count, chunk.count}, length_, scratch.floats.data());
    } else if (is_float32(reduction_.input)) {
      floats_(memory.input<float>(0) + first, {chunk.count, results.count}, inner_,
              scratch.floats.data());
    } else {
      kernels_.add_bytes_down_columns(memory.input<std::uint8_t>(0) + first,
                                      {chunk.count, results.count}, inner_,
                                      scratch.integers.data());
      return take(scratch.integers);
    }
    take(scratch.floats);
  }

  void store(const StepMemory& memory, std::int64_t first, std::int64_t count,
             Scratch& scratch) const {
    const auto length = static_cast<double>(length_);
    if (is_float32(reduction_.input)) {
      const double factor = reduction_.function == kMean ? 1 / length : 1;
      float* output = memory.output_as<float>() + first;
      for (std::int64_t i = 0; i < count; ++i)
        output[i] = static_cast<float>(scratch.totals[i] * factor);
      return;
    }
    const double offset = reduction_.input.zero_point() * length;
    const float input_scale = reduction_.input.scale();
    kernels::ByteCoding steps = byte_coding(reduction_.result);
    const float result_scale = std::exchange(steps.scale, 1);
    for (std::int64_t i = 0; i < count; ++i) {
      scratch.floats[i] =
          ops::quantized_mean(static_cast<float>(scratch.totals[i] - offset),
                              static_cast<float>(length), input_scale, result_scale);
    }
    const auto* floats = reinterpret_cast<const std::byte*>(scratch.floats.data());
    quantize_({floats, memory.output + first, {1, count}, 0}, steps);
  }

  Reduction reduction_;
  ops::Binary combine_;
  std::int64_t length_;
  std::int64_t inner_;
  bool along_rows_;
  Grid grid_;
  kernels::ReduceKernels kernels_;
  kernels::ReduceKernel<float, float> floats_;
  decltype(kernels::ConversionKernels::quantize) quantize_;
};

/// The shape as [outer, length, inner], unless a kept axis lies between reduced ones.
std::optional<std::array<std::int64_t, 3>> split(const Shape& shape,
                                                 const std::vector<bool>& reduced) {
  std::array<std::int64_t, 3> sizes = {1, 1, 1};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (shape[axis] == 0 || (reduced[axis] && sizes[2] > 1)) return std::nullopt;
    const int kept = sizes[1] > 1 ? 2 : 0;
    sizes[reduced[axis] ? 1 : kept] *= shape[axis];
  }
  return sizes;
}

}  // namespace

bool Reduction::has_kernel() const {
  if (is_float32(input)) return function != kProduct && function != kLogSumExp;
  return function == kMean && is_unsigned_bytes(input) && is_bytes(result);
}

Task Reduction::task(const std::array<std::int64_t, 3>& sizes, int threads) const {
  return ReduceTask(*this, sizes, threads).task();
}

Step lower_reduce(const Node& node, const Target& target) {
  const Reduction reduction = {node.op.as<ops::Reduce>()->function, node.input(0)->encoding(),
                               node.output()->encoding(), target.set};
  if (!reduction.has_kernel()) return {};
  const auto bind = [reduction](const StepShapes& shapes) -> std::optional<Task> {
    const std::optional<Tensor>& axes = shapes.inputs[1]->data;
    if (!axes) return std::nullopt;
    const Shape shape = shapes.input(0);
    const int rank = static_cast<int>(shape.size());
    const auto sizes = split(shape, ops::Reduce::reduced_axes(Reader(*axes).integers(), rank));
    if (!sizes) return std::nullopt;
    return reduction.task(*sizes, shapes.threads);
  };
  return {fmt::format("reduce_{}", type_name(reduction.input)), bind};
}

}  // namespace sanderling::cpu
