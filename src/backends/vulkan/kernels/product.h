/// The tiled product that convolution, matrix product and attention share. See product.glsl.
#pragma once

#include <array>
#include <vector>

#include "backends/vulkan/kernels/functions.h"
#include "backends/vulkan/shaders/interface.h"

namespace sanderling::vulkan {

struct Product {
  /// schedule_product() fills in `matrices`, `parts` and `part_depth`.
  glsl::ProductParameters parameters;
  /// For each matrix, where a, b, c and the bias begin.
  std::vector<std::array<std::int64_t, 4>> starts;
  int c = kResult;  ///< These four are Places.
  int a = 0;
  int b = 1;
  int bias = kUnused;
  FusedSteps epilogue = {};
  bool reads_windows = false;
  bool is_packed = false;
  bool is_half = false;
  bool may_use_workspace = true;  ///< To share out the depth.
};

Schedule schedule_product(const Limits& limits, const Product& product);

/// Where a product's constant weights lie, in elements. The depth has up to three axes.
struct WeightLayout {
  std::int64_t groups;
  std::int64_t columns;  ///< Of one group.
  std::int64_t column_stride;
  std::array<std::int64_t, 3> depth_sizes;
  std::array<std::int64_t, 3> depth_strides;

  std::int64_t depth() const { return depth_sizes[0] * depth_sizes[1] * depth_sizes[2]; }
  std::int64_t row_quads() const { return (columns + 3) / 4; }
};

/// As [groups][depth][quads of columns]. The Packing refers to the weights.
Kernel::Packing pack_weights(const Value& weights, const WeightLayout& layout, bool is_half);

/// Whether the product should take these weights in float16.
bool takes_half(const Value& weights, const Target& target);

}  // namespace sanderling::vulkan
