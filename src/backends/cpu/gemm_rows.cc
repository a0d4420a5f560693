#include "backends/cpu/gemm_rows.h"

#include <cstring>

#include "base/checked.h"

namespace sanderling::cpu {

using enum PackedWeights::Arithmetic;

GemmRows::GemmRows(const WindowGeometry& geometry, const Grid& grid, const PackedWeights& weights,
                   std::int32_t zero_point, kernels::InstructionSet set)
    : geometry_(geometry),
      patch_rows_(geometry.rows, geometry.input[1], grid.most_rows()),
      patch_columns_(geometry.columns, geometry.input[2], grid.most_columns()),
      input_pixel_bytes_(geometry.input[3] * (weights.has_integers() ? 1 : 4)),
      pixel_bytes_(geometry.input[3] * weights.element_size()),
      line_bytes_(geometry.input[2] * pixel_bytes_),
      table_bytes_(round_up(grid.most_rows() * grid.most_columns() * 8, kCacheLine)),
      output_steps_{geometry.rows.stride, geometry.columns.stride},
      zero_point_(zero_point),
      padding_byte_(weights.arithmetic == kBytes ? zero_point : 0),
      reads_beyond_segments_(weights.segment_length * weights.element_size() % 4 != 0) {
  Steps tap_steps = {geometry.rows.dilation, geometry.columns.dilation};
  if (weights.arithmetic == kWords) center_ = kernels::conversion_kernels(set).center;
  if (weights.arithmetic == kBFloats) round_ = kernels::conversion_kernels(set).to_bfloat16;
  if (converts() || reads_beyond_segments_ || reaches_padding()) {
    line_bytes_ = patch_columns_.places(grid.most_columns()) * pixel_bytes_;
    patch_bytes_ = checked_multiply(patch_rows_.places(grid.most_rows()), line_bytes_) + kCacheLine;
    output_steps_ = {patch_rows_.output_step(), patch_columns_.output_step()};
    tap_steps = {patch_rows_.tap_step(), patch_columns_.tap_step()};
  }
  output_steps_ = {checked_multiply(output_steps_.row, line_bytes_),
                   checked_multiply(output_steps_.column, pixel_bytes_)};
  const std::int64_t segments_in_row = weights.segments / geometry.rows.size;
  for (std::int64_t segment = 0; segment < weights.segments; ++segment) {
    segment_offsets_.push_back(segment / segments_in_row * tap_steps.row * line_bytes_ +
                               segment % segments_in_row * tap_steps.column * pixel_bytes_);
  }
}

bool GemmRows::reaches_padding() const {
  const auto reaches = [&](const ops::WindowAxis& window, int axis) {
    return window.pad_before > 0 ||
           window.position(geometry_.output[axis] - 1, window.size - 1) >= geometry_.input[axis];
  };
  return reaches(geometry_.rows, 1) || reaches(geometry_.columns, 2);
}

std::span<const std::byte*> GemmRows::find(const StepMemory& memory, std::int64_t image,
                                           const Box& box) const {
  const std::byte* first =
      memory.inputs[0] + image * geometry_.input[1] * geometry_.input[2] * input_pixel_bytes_;
  if (patch_bytes_ > 0) {
    copy_patch(first, box, memory.scratch + table_bytes_);
    first = memory.scratch + table_bytes_;
  } else {
    first += box.rows.first * output_steps_.row + box.columns.first * output_steps_.column;
  }
  auto** const table = reinterpret_cast<const std::byte**>(memory.scratch);
  const std::byte** next = table;
  for (std::int64_t row = 0; row < box.rows.count; ++row) {
    for (std::int64_t column = 0; column < box.columns.count; ++column) {
      *next++ = first + row * output_steps_.row + column * output_steps_.column;
    }
  }
  return {table, next};
}

void GemmRows::copy_patch(const std::byte* image, const Box& box, std::byte* patch) const {
  // Those weights are zero, but what the scratch last held may look like NaN.
  if (round_ && reads_beyond_segments_) std::memset(patch, 0, patch_bytes_);
  const auto place = [&](std::int64_t line, Range places) {
    return patch + line * line_bytes_ + places.first * pixel_bytes_;
  };
  walk_patch(
      patch_rows_, patch_columns_, box, geometry_.input[2],
      [&](std::int64_t line, Range places, std::int64_t pixel) {
        const std::byte* from = image + pixel * input_pixel_bytes_;
        const kernels::MapCall call = {
            from, place(line, places), {1, places.count * geometry_.input[3]}, 0};
        if (center_) return center_(call, zero_point_);
        if (round_) return round_(call);
        std::memcpy(call.output, from, places.count * input_pixel_bytes_);
      },
      [&](std::int64_t line, Range places) {
        std::memset(place(line, places), padding_byte_, places.count * pixel_bytes_);
      });
}

}  // namespace sanderling::cpu
