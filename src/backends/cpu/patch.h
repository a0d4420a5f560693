#pragma once

#include <algorithm>
#include <cstdint>

#include "backends/cpu/grid.h"
#include "backends/step.h"
#include "base/tensor.h"
#include "ops/window.h"

namespace sanderling::cpu {

/// One axis of a patch: a tile's private copy of the input under its windows, padding included, or
/// its table of pointers to that. Tap t of output i is at place `i * output_step() + t *
/// tap_step()`.
///
/// Places are neighbouring input positions, unless strides or dilation would leave most of those
/// unread. Then each output has its own taps side by side.
class PatchAxis {
 public:
  /// `window` is resolved for `input`. A tile has at most `most_outputs`.
  PatchAxis(const ops::WindowAxis& window, std::int64_t input, std::int64_t most_outputs)
      : window_(window),
        input_(input),
        is_gathered_(most_outputs * window.size <
                     (most_outputs - 1) * window.stride + window.span()) {}

  std::int64_t output_step() const { return is_gathered_ ? window_.size : window_.stride; }
  std::int64_t tap_step() const { return is_gathered_ ? 1 : window_.dilation; }
  std::int64_t places(std::int64_t outputs) const {
    return (outputs - 1) * output_step() + (window_.size - 1) * tap_step() + 1;
  }

  /// Covers the outputs' places with calls of `inside(places, first input position)` and
  /// `outside(places)`.
  template <typename Inside, typename Outside>
  void for_each_run(Range outputs, const Inside& inside, const Outside& outside) const {
    const auto cover = [&](Range run, std::int64_t position) {
      const std::int64_t begin = std::clamp<std::int64_t>(-position, 0, run.count);
      const std::int64_t end = std::clamp(input_ - position, begin, run.count);
      if (begin > 0) outside(Range{run.first, begin});
      if (end > begin) inside(Range{run.first + begin, end - begin}, position + begin);
      if (end < run.count) outside(Range{run.first + end, run.count - end});
    };
    if (!is_gathered_) return cover({0, places(outputs.count)}, window_.position(outputs.first, 0));
    for (std::int64_t output = 0; output < outputs.count; ++output) {
      for (std::int64_t tap = 0; tap < window_.size; ++tap) {
        cover({output * window_.size + tap, 1}, window_.position(outputs.first + output, tap));
      }
    }
  }

 private:
  ops::WindowAxis window_;
  std::int64_t input_;
  bool is_gathered_;
};

/// A window over real NHWC shapes.
struct WindowGeometry {
  using Sizes = std::array<std::int64_t, 4>;

  WindowGeometry(const ops::Window& window, const StepShapes& shapes)
      : WindowGeometry(window, sizes_of(*shapes.inputs[0]), sizes_of(shapes.result)) {}
  WindowGeometry(const ops::Window& window, const Sizes& input_sizes, const Sizes& output_sizes)
      : input(input_sizes),
        output(output_sizes),
        rows(window.resolve(0, input[1])),
        columns(window.resolve(1, input[2])) {}

  std::array<std::int64_t, 3> output_pixels() const { return {output[0], output[1], output[2]}; }
  /// The index of the first pixel that the box takes from an image.
  std::int64_t first_pixel(std::int64_t image, const Box& box) const {
    return (image * output[1] + box.rows.first) * output[2] + box.columns.first;
  }

  /// The box of some rows, counted through all the images, which lie in one.
  Box box_of(Range lines) const {
    return {{lines.first / output[1], 1}, {lines.first % output[1], lines.count}, {0, output[2]}};
  }
  RowWork::Window row_window() const { return {rows.span(), rows.stride, rows.pad_before}; }

  static Sizes sizes_of(const Fact& image) {
    const Dims& shape = image.type.shape;
    return {shape[0].value(), shape[1].value(), shape[2].value(), shape[3].value()};
  }

  Sizes input;
  Sizes output;
  ops::WindowAxis rows;
  ops::WindowAxis columns;
};

/// Calls `inside(row place, column places, input pixel)` and `outside(row place, column places)`
/// for all of the patch under a box. Pixels count from the start of the image.
template <typename Inside, typename Outside>
void walk_patch(const PatchAxis& rows, const PatchAxis& columns, const Box& box,
                std::int64_t input_width, const Inside& inside, const Outside& outside) {
  rows.for_each_run(
      box.rows,
      [&](Range lines, std::int64_t y) {
        for (std::int64_t line = lines.first; line < lines.end(); ++line, ++y) {
          columns.for_each_run(
              box.columns,
              [&](Range places, std::int64_t x) { inside(line, places, y * input_width + x); },
              [&](Range places) { outside(line, places); });
        }
      },
      [&](Range lines) {
        const Range places = {0, columns.places(box.columns.count)};
        for (std::int64_t line = lines.first; line < lines.end(); ++line) outside(line, places);
      });
}

}  // namespace sanderling::cpu
