#include "backends/cpu/window_lines.h"

#include <memory>
#include <utility>

#include "base/checked.h"

namespace sanderling::cpu {
namespace {

using Pixel = const std::byte*;

class WindowLines {
 public:
  WindowLines(const WindowGeometry& geometry, const WindowLineOptions& options, int threads,
              LineWork work)
      : geometry_(geometry),
        work_(std::move(work)),
        grid_(geometry.output_pixels(),
              {options.cycles_per_pixel, threads, kLineGranule, kMostPixels}),
        rows_(geometry.rows, geometry.input[1], grid_.most_rows()),
        columns_(geometry.columns, geometry.input[2], grid_.most_columns()),
        pixel_bytes_(geometry.input[3] * std::ssize(options.padding.bytes())),
        tables_in_row_(options.slides ? 1 : geometry.columns.size),
        spare_outputs_(kernels::kSpareOutputs * (options.slides ? geometry.columns.dilation : 1)),
        width_(columns_.places(grid_.most_columns() + spare_outputs_)),
        entries_(checked_multiply(rows_.places(grid_.most_rows()), width_)),
        padding_(pixel_bytes_) {
    const std::span<const std::byte> element = options.padding.bytes();
    for (std::size_t i = 0; i < padding_.size(); ++i) padding_[i] = element[i % element.size()];
    scratch_bytes_ = (entries_ + tables()) * static_cast<std::int64_t>(sizeof(Pixel)) +
                     options.extra_bytes_per_pixel * grid_.most_columns();
  }

  static Task task(const std::shared_ptr<const WindowLines>& self, double cycles_per_pixel) {
    const WindowGeometry& geometry = self->geometry_;
    const auto run_rows = [self](Range rows, const StepMemory& memory) {
      self->grid_.cover(self->geometry_.box_of(rows), [&](const Box& box) {
        self->run(box, memory);
        return !memory.stop->requested();
      });
    };
    return {.tiles = self->grid_.tiles(),
            .run = [self](std::int64_t tile,
                          const StepMemory& memory) { self->run(self->grid_[tile], memory); },
            .scratch_bytes = self->scratch_bytes_,
            .by_rows = {.run = run_rows,
                        .cycles = cycles_per_pixel * static_cast<double>(geometry.output[2]),
                        .window = geometry.row_window()},
            .table_bytes = self->pixel_bytes_};
  }

  void run(const Box& box, const StepMemory& memory) const {
    for (std::int64_t image = box.planes.first; image < box.planes.end(); ++image) {
      const std::int64_t first = image * geometry_.input[1] * geometry_.input[2];
      point_at(memory.inputs[0] + first * pixel_bytes_, box,
               reinterpret_cast<Pixel*>(memory.scratch));
      for (std::int64_t row = 0; row < box.rows.count; ++row) run_line(memory, image, box, row);
    }
  }

 private:
  static constexpr std::int64_t kMostPixels = 1024;  // Keeps the tables in the nearest cache.

  std::int64_t tables() const { return geometry_.rows.size * tables_in_row_; }

  void point_at(Pixel image, Box box, Pixel* patch) const {
    box.columns.count += spare_outputs_;
    walk_patch(
        rows_, columns_, box, geometry_.input[2],
        [&](std::int64_t line, Range places, std::int64_t pixel) {
          const std::int64_t step = pixel_bytes_;
          Pixel next = image + pixel * step;
          for (Pixel& entry : std::span(patch + line * width_ + places.first, places.count)) {
            entry = std::exchange(next, next + step);
          }
        },
        [&](std::int64_t line, Range places) {
          std::fill_n(patch + line * width_ + places.first, places.count, padding_.data());
        });
  }

  void run_line(const StepMemory& memory, std::int64_t image, const Box& box,
                std::int64_t row) const {
    const auto* patch = reinterpret_cast<const Pixel*>(memory.scratch);
    auto** const first = reinterpret_cast<const Pixel**>(memory.scratch) + entries_;
    const Pixel** next = first;
    for (std::int64_t tap_row = 0; tap_row < geometry_.rows.size; ++tap_row) {
      const Pixel* line = patch + (row * rows_.output_step() + tap_row * rows_.tap_step()) * width_;
      for (std::int64_t tap = 0; tap < tables_in_row_; ++tap)
        *next++ = line + tap * columns_.tap_step();
    }
    const std::int64_t pixel = geometry_.first_pixel(image, box) + row * geometry_.output[2];
    const std::int64_t channels = geometry_.output[3];
    work_({{first, next},
           columns_.output_step(),
           box.columns.count,
           channels,
           memory.output + pixel * pixel_bytes_,
           geometry_.columns.dilation},
          {box.rows.first + row, box.columns, pixel * channels, reinterpret_cast<std::byte*>(next)},
          memory);
  }

  WindowGeometry geometry_;
  LineWork work_;
  Grid grid_;
  PatchAxis rows_;
  PatchAxis columns_;
  std::int64_t pixel_bytes_;
  std::int64_t tables_in_row_;
  std::int64_t spare_outputs_;
  std::int64_t width_;
  std::int64_t entries_;
  std::vector<std::byte> padding_;
  std::int64_t scratch_bytes_;
};

}  // namespace

Task window_line_task(const WindowGeometry& geometry, const WindowLineOptions& options, int threads,
                      LineWork work) {
  return WindowLines::task(
      std::make_shared<WindowLines>(geometry, options, threads, std::move(work)),
      options.cycles_per_pixel);
}

}  // namespace sanderling::cpu
