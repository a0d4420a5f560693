#include "kernels/pool.h"

#include <fmt/core.h>

#include <limits>

#include "backends/cpu/encodings.h"
#include "backends/cpu/lowerings.h"
#include "backends/cpu/reduce.h"
#include "backends/cpu/window_lines.h"
#include "ops/pool.h"

namespace sanderling::cpu {
namespace {

using kernels::WindowLine;

/// Beyond these, one pixel is too long for a tile.
constexpr std::int64_t kMostTaps = 1 << 14;
constexpr std::int64_t kMostChannels = 1 << 22;

bool is_global(const WindowGeometry& geometry) {
  const auto covers = [&](const ops::WindowAxis& window, int axis) {
    return window.size == geometry.input[axis] && window.span() == window.size &&
           window.pad_before == 0 && geometry.output[axis] == 1;
  };
  return covers(geometry.rows, 1) && covers(geometry.columns, 2);
}

struct Pooling {
  ops::Pool op;
  Encoding input;
  Encoding result;
  kernels::InstructionSet set;

  bool is_maximum() const { return op.function == ops::Pool::Function::kMaximum; }

  std::optional<Task> operator()(const StepShapes& shapes) const {
    const WindowGeometry geometry(op.window, shapes);
    const std::int64_t taps = geometry.rows.size * geometry.columns.size;
    const std::int64_t channels = geometry.input[3];
    if (!is_maximum() && is_global(geometry)) {
      const Reduction mean = {ops::Reduce::Function::kMean, input, result, set};
      return mean.task({geometry.input[0], taps, channels}, shapes.threads);
    }
    if (taps > kMostTaps || channels > kMostChannels) return std::nullopt;
    const double cycles = static_cast<double>(taps + 4) * (static_cast<double>(channels) / 8 + 1);
    return window_line_task(geometry, {padding(), false, cycles, sizeof(float)}, shapes.threads,
                            is_maximum() ? maximum() : average(geometry));
  }

  Tensor padding() const {
    if (!is_maximum()) return real_zero(input);
    if (!is_float32(input)) return {DType::kUInt8, {}};
    return make_tensor<float>({-std::numeric_limits<float>::infinity()}, {});
  }

  LineWork maximum() const {
    const kernels::PoolKernels family = kernels::pool_kernels(set);
    const auto kernel = is_float32(input) ? family.float_maximum : family.byte_maximum;
    return [kernel](const WindowLine& line, const LinePlace&, const StepMemory&) { kernel(line); };
  }

  LineWork average(const WindowGeometry& geometry) const {
    std::optional<kernels::AverageScaling> scaling;
    if (!is_float32(input)) {
      const auto taps = static_cast<std::int32_t>(geometry.rows.size * geometry.columns.size);
      scaling = {taps * input.zero_point(), input.scale() / result.scale(),
                 byte_coding(result).range};
    }
    return [=, op = op, family = kernels::pool_kernels(set)](
               const WindowLine& line, const LinePlace& place, const StepMemory&) {
      auto* divisors = reinterpret_cast<float*>(place.extra);
      const std::int64_t height = op.divisor(geometry.rows, place.row, geometry.input[1]);
      for (std::int64_t i = 0; i < line.pixels; ++i) {
        const std::int64_t width =
            op.divisor(geometry.columns, place.columns.first + i, geometry.input[2]);
        divisors[i] = static_cast<float>(height * width);
      }
      scaling ? family.byte_average(line, divisors, *scaling)
              : family.float_average(line, divisors);
    };
  }
};

}  // namespace

Step lower_pool(const Node& node, const Target& target) {
  const Pooling pooling = {*node.op.as<ops::Pool>(), node.input(0)->encoding(),
                           node.output()->encoding(), target.set};
  const DType dtype = pooling.input.dtype;
  if (pooling.result.dtype != dtype || (dtype != DType::kFloat32 && dtype != DType::kUInt8))
    return {};
  return {
      fmt::format("{}_pool_{}", pooling.is_maximum() ? "max" : "average", type_name(pooling.input)),
      pooling};
}

}  // namespace sanderling::cpu
