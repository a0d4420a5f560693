// Two phases, one for each axis. The first leaves only the rows that the second reads.
#include <algorithm>
#include <cstring>
#include <memory>

#include "backends/cpu/grid.h"
#include "backends/cpu/lowerings.h"
#include "base/buffer.h"
#include "kernels/image.h"
#include "ops/image_taps.h"

namespace sanderling::cpu {
namespace {

using kernels::kRowsAcross;
using ops::kColours;

class ImageResizer {
 public:
  ImageResizer(const ops::ResizeImage& op, const Shape& shape, kernels::InstructionSet set)
      : op_(op),
        family_(kernels::image_kernels(set)),
        plan_(ops::plan_resize(op, shape[1], shape[2])),
        images_(shape[0]),
        height_(shape[1]),
        source_length_(shape[2] * kColours),
        length_(across().count() * kColours),
        element_bytes_(across().rounding.gives_bytes ? 1 : 4) {
    if (!plan_.goes_down_first) keep_used_rows();
    rows_ = plan_.goes_down_first ? down().count() : std::ssize(used_rows_);
    stride_ = round_up((plan_.goes_down_first ? source_length_ : length_) + 1, kCacheLine);
  }

  static Task task(const std::shared_ptr<const ImageResizer>& self, int threads) {
    const auto phase = [&](std::int64_t rows, double cycles, auto method) {
      const Grid grid({1, self->images_, rows}, {cycles, threads, kRowsAcross});
      const auto run = [=](std::int64_t tile, const StepMemory& memory) {
        const Box box = grid[tile];
        for (std::int64_t image = box.rows.first; image < box.rows.end(); ++image)
          ((*self).*method)(image, box.columns, memory);
      };
      const std::int64_t scratch =
          std::max(self->source_length_ + 1, kRowsAcross * (self->length_ + 1));
      return Task{grid.tiles(), run, scratch};
    };
    const bool down_first = self->plan_.goes_down_first;
    const auto across_cycles = static_cast<double>(self->across().taps.size());
    const double down_cycles = static_cast<double>(std::ssize(self->down().taps) * self->stride_) /
                               8 / static_cast<double>(self->down().count());
    Task last =
        phase(self->op_.size[0], down_first ? across_cycles : down_cycles, &ImageResizer::finish);
    last.earlier_phases = {down_first
                               ? phase(self->rows_, down_cycles, &ImageResizer::begin_down)
                               : phase(self->rows_, across_cycles, &ImageResizer::begin_across)};
    last.workspace_bytes =
        checked_multiply(self->images_ * self->rows_, self->stride_ * self->element_bytes_);
    return last;
  }

 private:
  const ops::AxisTaps& down() const { return plan_.axes[0]; }
  const ops::AxisTaps& across() const { return plan_.axes[1]; }

  /// Renumbers the taps down, by the rows that they use.
  void keep_used_rows() {
    std::vector<std::int32_t> places(height_, -1);
    for (ImageTap& tap : plan_.axes[0].taps) {
      if (places[tap.position] < 0) {
        places[tap.position] = static_cast<std::int32_t>(used_rows_.size());
        used_rows_.push_back(tap.position);
      }
      tap.position = places[tap.position];
    }
  }

  std::byte* middle_row(std::int64_t image, std::int64_t row, const StepMemory& memory) const {
    return memory.workspace + (image * rows_ + row) * stride_ * element_bytes_;
  }

  /// `source(row)` and `target(row, place in its group)` give addresses. `done` follows each row.
  template <typename Source, typename Target, typename Done>
  void go_across(Range rows, const Source& source, const Target& target, const Done& done) const {
    for (std::int64_t first = rows.first; first < rows.end(); first += kRowsAcross) {
      std::array<const std::uint8_t*, kRowsAcross> sources;
      std::array<std::byte*, kRowsAcross> targets;
      const std::int64_t count = std::min<std::int64_t>(kRowsAcross, rows.end() - first);
      for (std::int64_t i = 0; i < kRowsAcross; ++i) {
        const std::int64_t place = std::min(i, count - 1);
        sources[i] = source(first + place);
        targets[i] = target(first + place, place);
      }
      family_.across({sources.data(), targets.data(), across().taps.data(), across().starts,
                      across().rounding});
      for (std::int64_t i = 0; i < count; ++i) done(first + i, targets[i]);
    }
  }

  void begin_across(std::int64_t image, Range rows, const StepMemory& memory) const {
    const auto source = [&](std::int64_t row) {
      const std::int64_t line = image * height_ + used_rows_[row];
      const std::uint8_t* pixels = memory.input<std::uint8_t>(0) + line * source_length_;
      if (line + 1 < images_ * height_) return pixels;
      // The kernel would read beyond the tensor.
      return static_cast<const std::uint8_t*>(std::memcpy(memory.scratch, pixels, source_length_));
    };
    go_across(
        rows, source,
        [&](std::int64_t row, std::int64_t) { return middle_row(image, row, memory); },
        [](std::int64_t, const std::byte*) {});
  }

  void begin_down(std::int64_t image, Range rows, const StepMemory& memory) const {
    for (std::int64_t row = rows.first; row < rows.end() && !memory.stop->requested(); ++row) {
      family_.down_bytes({memory.inputs[0] + image * height_ * source_length_, source_length_,
                          down().taps_of(row),
                          reinterpret_cast<std::uint8_t*>(middle_row(image, row, memory)),
                          source_length_, down().rounding});
    }
  }

  void finish(std::int64_t image, Range rows, const StepMemory& memory) const {
    const std::int64_t row_bytes = op_.size[1] * kColours;
    std::uint8_t* picture = memory.output_as<std::uint8_t>() + image * op_.size[0] * row_bytes;
    if (down().count() < op_.size[0] || length_ < row_bytes)
      std::memset(picture + rows.first * row_bytes, op_.pad_value, rows.count * row_bytes);
    const std::int64_t first = std::max<std::int64_t>(rows.first - down().padding, 0);
    const std::int64_t end = std::min(rows.end() - down().padding, down().count());
    const auto place_of = [&](std::int64_t row) {
      return picture + (row + down().padding) * row_bytes + across().padding * kColours;
    };
    if (plan_.goes_down_first) {
      return go_across(
          {first, end - first},
          [&](std::int64_t row) {
            return reinterpret_cast<const std::uint8_t*>(middle_row(image, row, memory));
          },
          [&](std::int64_t, std::int64_t place) { return memory.scratch + place * (length_ + 1); },
          [&](std::int64_t row, const std::byte* made) {
            std::memcpy(place_of(row), made, length_);
          });
    }
    const auto go_down = element_bytes_ == 1 ? family_.down_bytes : family_.down_integers;
    for (std::int64_t row = first; row < end; ++row) {
      go_down({middle_row(image, 0, memory), stride_, down().taps_of(row), place_of(row), length_,
               down().rounding});
    }
  }

  ops::ResizeImage op_;
  kernels::ImageKernels family_;
  ops::ResizePlan plan_;
  std::int64_t images_;
  std::int64_t height_;
  // Of a row, in elements: the source's, and the result's without its padding.
  std::int64_t source_length_;
  std::int64_t length_;
  // The image between the phases.
  std::int64_t element_bytes_;
  std::int64_t rows_ = 0;
  std::int64_t stride_ = 0;
  std::vector<std::int32_t> used_rows_;
};

}  // namespace

Step lower_resize_image(const Node& node, const Target& target) {
  return {"resize_image_u8",
          [op = *node.op.as<ops::ResizeImage>(), set = target.set](const StepShapes& shapes) {
            return std::optional(ImageResizer::task(
                std::make_shared<const ImageResizer>(op, shapes.input(0), set), shapes.threads));
          }};
}

}  // namespace sanderling::cpu
