#include "backends/vulkan/kernels/product.h"

#include <algorithm>
#include <cmath>

#include "base/checked.h"
#include "base/half.h"
#include "graph/elements.h"

namespace sanderling::vulkan {
namespace {

struct Tile {
  std::int64_t column_threads;  ///< Each makes four columns.
  std::int64_t row_threads;
  std::int64_t rows_per_thread;

  std::int64_t threads() const { return column_threads * row_threads; }
  std::int64_t rows() const { return row_threads * rows_per_thread; }
  std::int64_t columns() const { return 4 * column_threads; }
  std::int64_t shared_bytes() const {
    return (rows() + columns()) * glsl::kTileDepth * std::int64_t{sizeof(float)};
  }
  std::int64_t work_per_depth() const { return (rows() + kWorkPerRead) * columns(); }
  std::int64_t count(const Product& product) const {
    return divide_up(product.parameters.rows.value, rows()) *
           divide_up(product.parameters.columns.value, columns()) * std::ssize(product.starts);
  }
};

/// There are few choices, since a driver compiles each anew.
Tile choose_tile(const Limits& limits, const Product& product) {
  const std::int64_t rows = product.parameters.rows.value;
  const std::int64_t columns = product.parameters.columns.value;
  Tile tile = {columns <= 16 ? 4 : columns <= 32 ? 8 : 16, 1, rows == 1 ? 1 : 4};
  if (rows <= 4) {
    tile.column_threads =
        std::min(std::max<std::int64_t>(limits.subgroup_size, 32), limits.workgroup_size);
  } else {
    tile.row_threads = limits.workgroup_size / tile.column_threads;
    if (rows <= tile.row_threads) tile.rows_per_thread = 1;
    if (tile.column_threads == 16 && rows > tile.rows() &&
        tile.count(product) >= 4 * limits.busy_groups)
      tile.rows_per_thread = 8;
  }
  while (tile.shared_bytes() > limits.shared_bytes) {
    if (tile.columns() > tile.rows()) {
      tile.column_threads /= 2;
    } else {
      (tile.rows_per_thread > 1 ? tile.rows_per_thread : tile.row_threads) /= 2;
    }
  }
  return tile;
}

std::int64_t count_results(const Product& product) {
  return std::ssize(product.starts) * product.parameters.rows.value *
         product.parameters.columns.value;
}

/// Enough to fill the device, and to end a device's worth of workgroups in about a submission's
/// time, as far as the workspace allows.
std::int64_t count_wanted_parts(const Limits& limits, const Product& product, const Tile& tile) {
  constexpr std::int64_t kMostWorkspaceBytes = 64 << 20;
  // A part costs a trip through memory, so a few submissions' time is allowed.
  constexpr std::int64_t kSlack = 4;
  if (!product.may_use_workspace) return 1;
  const std::int64_t short_enough =
      divide_up(product.parameters.depth.value * tile.work_per_depth() * limits.busy_groups,
                kSlack * limits.submission_work);
  const std::int64_t room = std::min(kMostWorkspaceBytes, limits.most_tensor_bytes) /
                            (count_results(product) * std::int64_t{sizeof(float)});
  return std::max({limits.busy_groups / tile.count(product),
                   std::min({short_enough, room, kMostTurns}), std::int64_t{1}});
}

std::int64_t choose_part_depth(const Limits& limits, const Product& product, const Tile& tile) {
  constexpr std::int64_t kShortestPart = 128;
  const std::int64_t depth = product.parameters.depth.value;
  const std::int64_t deepest = product.may_use_workspace ? kMostTurns * kMostTurns : kMostTurns;
  if (depth > deepest) refuse("it sums more than {} products", deepest);
  const std::int64_t wanted = count_wanted_parts(limits, product, tile);
  return std::clamp(round_up(divide_up(depth, wanted), glsl::kTileDepth), kShortestPart,
                    kMostTurns);
}

bool reads_quads(const Product& product) {
  const glsl::ProductParameters& sizes = product.parameters;
  const auto is_aligned = [](std::int64_t place) { return place % 4 == 0; };
  if (!std::ranges::all_of(product.starts, is_aligned, [](const auto& start) { return start[0]; }))
    return false;
  if (product.reads_windows) {
    const std::int64_t taps = std::int64_t{sizes.window.height.value} * sizes.window.width.value;
    return is_aligned(sizes.depth.value / taps) && is_aligned(sizes.window.input_channels.value);
  }
  return sizes.a_column.value == 1 && is_aligned(sizes.a_row.value) &&
         is_aligned(sizes.depth.value);
}

}  // namespace

Schedule schedule_product(const Limits& limits, const Product& product) {
  const Tile tile = choose_tile(limits, product);
  const std::int64_t depth = product.parameters.depth.value;
  const std::int64_t part_depth = choose_part_depth(limits, product, tile);
  const std::int64_t parts = std::max<std::int64_t>(divide_up(depth, part_depth), 1);
  glsl::ProductParameters parameters = product.parameters;
  parameters.matrices = std::ssize(product.starts);
  parameters.part_depth = part_depth;
  parameters.parts = parts;
  const bool has_bias = product.bias != kUnused;
  Dispatch sums = {
      specialize(
          product.is_half ? Shader::kProductHalf : Shader::kProduct, tile.threads(),
          {has_bias && parts == 1, tile.column_threads, tile.row_threads, tile.rows_per_thread,
           product.reads_windows, reads_quads(product), product.is_packed, parts > 1}),
      {parts == 1 ? product.c : kWorkspace, product.a, product.b, product.bias},
      to_words(parameters),
      tile.count(product) * parts,
      tile.work_per_depth() * (std::min(depth, part_depth) + kWorkPerRead)};
  for (const auto& start : product.starts)
    sums.table.insert(sums.table.end(), start.begin(), start.end());
  Schedule schedule = {{sums}};
  if (parts > 1) {
    const std::int64_t count = count_results(product);
    schedule.workspace_words[0] = parts * count;
    schedule.dispatches.push_back(dispatch_threads(
        specialize(Shader::kSumParts, limits.workgroup_size, {has_bias}),
        {product.c, kWorkspace, kUnused, product.bias}, sums.parameters, count, parts));
    schedule.dispatches.back().table = std::move(sums.table);
  }
  product.epilogue.add_to(schedule.dispatches.back());
  return schedule;
}

Kernel::Packing pack_weights(const Value& weights, const WeightLayout& layout, bool is_half) {
  const std::int64_t pitch = 4 * layout.row_quads();
  const auto fill = [=, &weights](std::span<std::uint32_t> words, const Stop& stop) {
    const Reader reader(*weights.constant(), weights.encoding().quantization.get());
    const auto& [sizes, strides] = std::pair(layout.depth_sizes, layout.depth_strides);
    Poller poller(stop);
    for (std::int64_t row = 0; row < layout.groups * layout.depth(); ++row) {
      const std::int64_t k = row % layout.depth();
      const std::int64_t start = row / layout.depth() * layout.columns * layout.column_stride +
                                 k / sizes[2] / sizes[1] * strides[0] +
                                 k / sizes[2] % sizes[1] * strides[1] + k % sizes[2] * strides[2];
      for (std::int64_t column = 0; column < layout.columns; ++column, poller.poll()) {
        const double weight = reader.real(start + column * layout.column_stride);
        const std::int64_t place = row * pitch + column;
        if (is_half) {
          words[place / 2] |= std::uint32_t{to_float16(weight)} << (place % 2 * 16);
        } else {
          words[place] = std::bit_cast<std::uint32_t>(static_cast<float>(weight));
        }
      }
    }
  };
  return {layout.groups * layout.depth() * pitch / (is_half ? 2 : 1), fill};
}

bool takes_half(const Value& weights, const Target& target) {
  constexpr double kLargestHalf = 65504;
  // A device may flush what is under 2^-14, which must be little beside the largest weight.
  constexpr double kLeastPeak = 0x1p-8;
  if (!target.allows_float16) return false;
  const Reader reader(*weights.constant(), weights.encoding().quantization.get());
  double peak = 0;
  for (std::int64_t i = 0; i < reader.size(); ++i) peak = std::max(peak, std::abs(reader.real(i)));
  return peak >= kLeastPeak && peak <= kLargestHalf;
}

}  // namespace sanderling::vulkan
