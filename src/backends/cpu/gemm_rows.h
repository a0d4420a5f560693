#pragma once

#include <span>
#include <vector>

#include "backends/cpu/panels.h"
#include "backends/cpu/patch.h"
#include "kernels/elementwise.h"

namespace sanderling::cpu {

/// Presents the windows under a tile as the rows of a matrix. They point into the input if they
/// can, and otherwise into a patch that is padded, converted, or safe to read a whole last word
/// from.
class GemmRows {
 public:
  GemmRows(const WindowGeometry& geometry, const Grid& grid, const PackedWeights& weights,
           std::int32_t zero_point, kernels::InstructionSet set);

  std::int64_t scratch_bytes() const { return table_bytes_ + patch_bytes_; }
  std::span<const std::int64_t> segment_offsets() const { return segment_offsets_; }

  /// The rows for the pixels that the box takes from an image. They last as long as the scratch.
  std::span<const std::byte*> find(const StepMemory& memory, std::int64_t image,
                                   const Box& box) const;
  /// Those that the last find() left in the scratch.
  static std::span<const std::byte*> found(const StepMemory& memory, const Box& box) {
    return {reinterpret_cast<const std::byte**>(memory.scratch),
            static_cast<std::size_t>(box.rows.count * box.columns.count)};
  }
  bool converts() const { return center_ || round_; }

 private:
  struct Steps {
    std::int64_t row;
    std::int64_t column;
  };
  bool reaches_padding() const;
  void copy_patch(const std::byte* image, const Box& box, std::byte* patch) const;

  WindowGeometry geometry_;
  PatchAxis patch_rows_;
  PatchAxis patch_columns_;
  std::int64_t input_pixel_bytes_;
  std::int64_t pixel_bytes_;  // As the kernel reads them.
  std::int64_t line_bytes_;
  std::int64_t table_bytes_;
  std::int64_t patch_bytes_ = 0;
  Steps output_steps_;  // In bytes.
  std::vector<std::int64_t> segment_offsets_;
  std::int32_t zero_point_;
  int padding_byte_;
  bool reads_beyond_segments_;
  void (*center_)(const kernels::MapCall& call, std::int32_t zero_point) = nullptr;
  void (*round_)(const kernels::MapCall& call) = nullptr;
};

}  // namespace sanderling::cpu
