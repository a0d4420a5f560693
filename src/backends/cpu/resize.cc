// Resizing along two neighbouring axes. Each input row that a tile needs is stretched once, and
// each output row blends two of those.
#include "ops/resize.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "backends/cpu/encodings.h"
#include "backends/cpu/grid.h"
#include "backends/cpu/lowerings.h"
#include "graph/elements.h"
#include "kernels/rows.h"

namespace sanderling::cpu {
namespace {

using kernels::Blend;

/// The input as [images, height, width, channels], and where each output row and column lies on it.
struct ResizePlan {
  std::array<std::int64_t, 4> input = {1, 1, 1, 1};
  std::vector<Blend> rows = {{0, 0, 0}};
  std::vector<Blend> columns = {{0, 0, 0}};

  std::int64_t line() const { return std::ssize(columns) * input[3]; }
};

/// Null if the sizes that change are far apart, or a row is too long for a tile.
std::optional<ResizePlan> plan_resize(const ops::Resize& op, const StepShapes& shapes) {
  constexpr std::int64_t kLongestLine = 1 << 20;
  const Shape input = shapes.input(0);
  const Shape output = shapes.output();
  std::vector<std::optional<float>> scales(input.size());
  if (!shapes.inputs[1]) {
    if (!shapes.inputs[2]->data) return std::nullopt;
    std::ranges::copy(Reader(*shapes.inputs[2]->data).reals(), scales.begin());
  }
  std::vector<int> changed;
  for (int axis = 0; axis < std::ssize(input); ++axis) {
    if (input[axis] != output[axis] || scales[axis].value_or(1) != 1) changed.push_back(axis);
  }
  if (changed.empty() && input.size() > 1) changed = {1};
  if (changed.empty() || changed.back() - changed.front() > 1) return std::nullopt;
  ResizePlan plan;
  for (int axis = 0; axis < std::ssize(input); ++axis) {
    const int place = std::clamp(axis - changed.back() + 2, 0, 3);
    plan.input[place] *= input[axis];
    if (place == 0 || place == 3) continue;
    if (output[axis] > kLongestLine) return std::nullopt;
    std::vector<Blend>& blends = place == 1 ? plan.rows : plan.columns;
    blends.clear();
    for (std::int64_t i = 0; i < output[axis]; ++i) {
      const ops::Resize::Tap tap = op.tap(i, input[axis], output[axis], scales[axis]);
      blends.push_back({tap.first, tap.second, tap.weight});
    }
  }
  return plan.line() <= kLongestLine ? std::optional(std::move(plan)) : std::nullopt;
}

struct FloatLines {
  using Element = float;
  using Real = float;
  static constexpr double kCycles = 0.5;

  void stretch(const ResizePlan& plan, const float* row, float* line) const {
    blend(row, plan.columns.data(), {std::ssize(plan.columns), plan.input[3]}, line);
  }
  void mix(float* lines, const Blend& which, std::int64_t length, float* output) const {
    blend(lines, &which, {1, length}, output);
  }

  decltype(kernels::RowKernels::blend) blend;
};

/// The reference's own arithmetic, so that the bytes are the same.
struct ByteLines {
  using Element = std::uint8_t;
  using Real = double;
  static constexpr double kCycles = 3;

  static double between(double first, double second, double weight) {
    return (1 - weight) * first + weight * second;
  }

  void stretch(const ResizePlan& plan, const std::uint8_t* row, double* line) const {
    const std::int64_t channels = plan.input[3];
    for (const Blend& column : plan.columns) {
      for (std::int64_t i = 0; i < channels; ++i) {
        *line++ = between(reals[row[column.first * channels + i]],
                          reals[row[column.second * channels + i]], column.weight);
      }
    }
  }
  void mix(double* lines, const Blend& which, std::int64_t length, std::uint8_t* output) const {
    const double* first = lines + which.first * length;
    const double* second = lines + which.second * length;
    auto* floats = reinterpret_cast<float*>(lines + 2 * length);
    for (std::int64_t i = 0; i < length; ++i)
      floats[i] = static_cast<float>(between(first[i], second[i], which.weight));
    quantize({reinterpret_cast<std::byte*>(floats),
              reinterpret_cast<std::byte*>(output),
              {1, length},
              0},
             result);
  }

  std::array<double, 256> reals;
  kernels::ByteCoding result;
  decltype(kernels::ConversionKernels::quantize) quantize;
};

template <typename Lines>
void resize_rows(const Lines& arithmetic, const ResizePlan& plan, std::int64_t image, Range rows,
                 const StepMemory& memory) {
  using Element = typename Lines::Element;
  const std::int64_t length = plan.line();
  auto* lines = reinterpret_cast<typename Lines::Real*>(memory.scratch);
  // A row's two sources are neighbours, so odd and even rows each have a line.
  std::array<std::int64_t, 2> held = {-1, -1};
  const auto line_of = [&](std::int64_t row) {
    if (std::exchange(held[row % 2], row) != row) {
      arithmetic.stretch(
          plan,
          memory.input<Element>(0) + (image * plan.input[1] + row) * plan.input[2] * plan.input[3],
          lines + row % 2 * length);
    }
    return row % 2;
  };
  for (std::int64_t row = rows.first; row < rows.end(); ++row) {
    const Blend& source = plan.rows[row];
    const Blend which = {line_of(source.first),
                         line_of(source.weight == 0 ? source.first : source.second), source.weight};
    arithmetic.mix(lines, which, length,
                   memory.output_as<Element>() + (image * std::ssize(plan.rows) + row) * length);
  }
}

template <typename Lines>
Step resize_step(std::string name, const ops::Resize& op, const Lines& arithmetic) {
  const auto bind = [=](const StepShapes& shapes) -> std::optional<Task> {
    std::optional<ResizePlan> planned = plan_resize(op, shapes);
    if (!planned) return std::nullopt;
    const auto plan = std::make_shared<const ResizePlan>(std::move(*planned));
    const double row_cycles =
        Lines::kCycles * static_cast<double>(plan->line() + std::ssize(plan->columns));
    const Grid grid({1, plan->input[0], std::ssize(plan->rows)}, {row_cycles, shapes.threads});
    const auto run = [=](std::int64_t tile, const StepMemory& memory) {
      const Box box = grid[tile];
      for (std::int64_t image = box.rows.first; image < box.rows.end(); ++image) {
        resize_rows(arithmetic, *plan, image, box.columns, memory);
      }
    };
    Task task = {grid.tiles(), run, 3 * plan->line() * std::int64_t{sizeof(typename Lines::Real)}};
    const Shape output = shapes.output();
    const std::int64_t height = std::ssize(plan->rows);
    task.table_bytes = (height + std::ssize(plan->columns)) * std::int64_t{sizeof(Blend)};
    if (output.size() != 4 || output[0] != plan->input[0] || output[1] != height) return task;
    const auto run_rows = [=](Range rows, const StepMemory& memory) {
      resize_rows(arithmetic, *plan, rows.first / height, {rows.first % height, rows.count},
                  memory);
    };
    task.by_rows = {.run = run_rows, .cycles = row_cycles, .reads_rows = false};
    return task;
  };
  return {std::move(name), bind};
}

ByteLines byte_lines(const Encoding& input, const Encoding& result, kernels::InstructionSet set) {
  ByteLines lines = {{}, byte_coding(result), kernels::conversion_kernels(set).quantize};
  const int flip = byte_coding(input).flip;
  for (int byte = 0; byte < std::ssize(lines.reals); ++byte) {
    lines.reals[byte] =
        static_cast<float>((byte ^ flip) - flip - input.zero_point()) * input.scale();
  }
  return lines;
}

}  // namespace

Step lower_resize(const Node& node, const Target& target) {
  const ops::Resize op = *node.op.as<ops::Resize>();
  const Encoding& input = node.input(0)->encoding();
  const Encoding& result = node.output()->encoding();
  const bool is_linear = op.mode == ops::Resize::Mode::kLinear;
  if (is_linear && is_bytes(input) && is_bytes(result))
    return resize_step("resize_u8", op, byte_lines(input, result, target.set));
  Step repeating = lower_repeating_resize(node, target);
  if (!is_float32(input) || !is_float32(result)) return repeating;
  Step general = resize_step("resize_f32", op, FloatLines{kernels::row_kernels(target.set).blend});
  if (!repeating.bind) return general;
  return {general.kernel,
          [repeat = repeating.bind, blend = general.bind](const StepShapes& shapes) {
            std::optional<Task> task = repeat(shapes);
            return task ? task : blend(shapes);
          }};
}

}  // namespace sanderling::cpu
