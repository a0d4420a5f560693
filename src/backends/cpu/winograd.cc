// 3 by 3 convolution by Winograd's method. See kernels/winograd.h.
//
// Squares are taken in blocks. Where there are blocks enough, a tile takes one from input to output
// in its own scratch. Otherwise a first phase transforms all the input, and a tile takes one band
// of channels of one block.
#include <algorithm>
#include <memory>

#include "backends/cpu/encodings.h"
#include "backends/cpu/lowerings.h"
#include "backends/cpu/patch.h"
#include "backends/cpu/tile_epilogue.h"
#include "backends/cpu/winograd_weights.h"
#include "base/checked.h"
#include "ops/conv.h"

namespace sanderling::cpu {
namespace {

using Band = WinogradWeights::Band;

constexpr std::int64_t kFloatsInLine = kCacheLine / sizeof(float);
constexpr int kMostPoints = 36;
constexpr std::int64_t kMostSquares = 48;
/// Weights above this come from afar, and repay larger blocks.
constexpr std::int64_t kDistantWeights = 4 << 20;

struct WinogradProduct {
  WinogradWeights weights;
  TileEpilogue epilogue;
  std::vector<float> padding;  // One pixel of zeros.
};

class WinogradTask {
 public:
  WinogradTask(std::shared_ptr<const WinogradProduct> product, const WindowGeometry& geometry,
               int threads)
      : product_(std::move(product)),
        weights_(&product_->weights),
        geometry_(geometry),
        down_(divide_up(geometry.output[1], weights_->square)),
        across_(divide_up(geometry.output[2], weights_->square)),
        squares_(geometry.output[0] * down_ * across_),
        blocks_(divide_up(
            squares_, weights_->blob.size() > kDistantWeights ? kMostSquares : kMostSquares / 2)),
        is_phased_(threads > 1 && blocks_ < std::int64_t{4} * threads &&
                   weights_->bands.size() > 1),
        threads_(threads),
        pitch_(round_up(weights_->inputs, kFloatsInLine)) {
    if (!is_phased_) blocks_ = std::min(round_up(blocks_, threads), squares_);
    // An odd number of cache lines keeps the points from competing for one set of the cache.
    const auto stride = [](std::int64_t floats) {
      return (floats / kFloatsInLine | 1) * kFloatsInLine;
    };
    const std::int64_t block = divide_up(squares_, blocks_);
    input_stride_ = stride((is_phased_ ? squares_ : block) * pitch_);
    sum_stride_ = stride(block * WinogradWeights::kBandColumns);
  }

  Task task() const {
    Task task = is_phased_ ? task_in_phases() : task_by_blocks();
    task.takes_pitch = !product_->epilogue.has_operands();
    return task;
  }

 private:
  std::int64_t point_bytes() const { return weights_->points() * std::int64_t{sizeof(float)}; }

  Task task_by_blocks() const {
    return {blocks_,
            [*this](std::int64_t tile, const StepMemory& memory) { run_block(tile, memory); },
            (sum_stride_ + input_stride_) * point_bytes()};
  }

  Task task_in_phases() const {
    const std::int64_t pieces = std::min(squares_, std::int64_t{2} * threads_ * blocks_);
    const auto transform = [*this, pieces](std::int64_t tile, const StepMemory& memory) {
      const Range squares = Range::piece(squares_, pieces, tile);
      transform_input(memory, squares,
                      reinterpret_cast<float*>(memory.workspace) + squares.first * pitch_);
    };
    const auto multiply = [*this](std::int64_t tile, const StepMemory& memory) {
      const Range squares = Range::piece(squares_, blocks_, tile % blocks_);
      run_band(memory, weights_->bands[tile / blocks_], squares,
               reinterpret_cast<float*>(memory.workspace) + squares.first * pitch_);
    };
    return {blocks_ * std::ssize(weights_->bands),
            multiply,
            sum_stride_ * point_bytes(),
            input_stride_ * point_bytes(),
            {Task{pieces, transform}}};
  }

  /// A square's first output.
  struct Corner {
    std::int64_t image;
    std::int64_t row;
    std::int64_t column;
  };

  Corner corner(std::int64_t square) const {
    return {square / across_ / down_, square / across_ % down_ * weights_->square,
            square % across_ * weights_->square};
  }

  void run_block(std::int64_t block, const StepMemory& memory) const {
    const Range squares = Range::piece(squares_, blocks_, block);
    float* inputs = reinterpret_cast<float*>(memory.scratch) + sum_stride_ * weights_->points();
    transform_input(memory, squares, inputs);
    for (const Band& band : weights_->bands) run_band(memory, band, squares, inputs);
  }

  void transform_input(const StepMemory& memory, Range squares, float* transformed) const {
    const WindowGeometry::Sizes& shape = geometry_.input;
    const int side = weights_->square + 2;
    std::array<const float*, kMostPoints> pixels;
    for (std::int64_t square = squares.first; square < squares.end();
         ++square, transformed += pitch_) {
      const Corner at = corner(square);
      for (int row = 0; row < side; ++row) {
        const std::int64_t y = geometry_.rows.position(at.row, row);
        for (int column = 0; column < side; ++column) {
          const std::int64_t x = geometry_.columns.position(at.column, column);
          const bool is_inside = y >= 0 && y < shape[1] && x >= 0 && x < shape[2];
          pixels[row * side + column] =
              is_inside
                  ? memory.input<float>(0) + ((at.image * shape[1] + y) * shape[2] + x) * shape[3]
                  : product_->padding.data();
        }
      }
      weights_->transforms.transform_input(pixels.data(), {transformed, input_stride_, shape[3]});
    }
  }

  void run_band(const StepMemory& memory, const Band& band, Range squares,
                const float* inputs) const {
    constexpr int kPointsBetweenChecks = 4;
    std::array<const std::byte*, kMostSquares> rows;
    for (std::int64_t i = 0; i < squares.count; ++i)
      rows[i] = reinterpret_cast<const std::byte*>(inputs + i * pitch_);
    auto* sums = reinterpret_cast<float*>(memory.scratch);
    for (int point = 0; point < weights_->points(); ++point) {
      if (point % kPointsBetweenChecks == 0 && memory.stop->requested()) return;
      multiply_point(band, point, std::span(rows).first(squares.count), sums + point * sum_stride_);
    }
    for (std::int64_t i = 0; i < squares.count; ++i) {
      store_square(memory, corner(squares.first + i), band.columns,
                   sums + i * WinogradWeights::kBandColumns);
    }
  }

  void multiply_point(const Band& band, int point, std::span<const std::byte* const> rows,
                      float* sums) const {
    const std::array<std::int64_t, 1> segment = {point * input_stride_ *
                                                 std::int64_t{sizeof(float)}};
    for (const Panel& panel : band.panels) {
      const std::span<const std::byte> rest =
          weights_->blob.bytes.subspan(panel.bytes.first + point * band.point_bytes);
      const std::span<const std::byte> next = rest.subspan(panel.bytes.count);
      weights_->gemm.multiply[panel.vectors - 1](
          {rows,
           segment,
           weights_->inputs,
           rest.data(),
           std::int64_t{panel.vectors} * weights_->gemm.lanes,
           reinterpret_cast<std::byte*>(sums + panel.columns.first - band.columns.first),
           WinogradWeights::kBandColumns,
           nullptr,
           {},
           next.first(std::min<std::size_t>(next.size(), panel.bytes.count))});
    }
  }

  void store_square(const StepMemory& memory, const Corner& at, Range columns, float* sums) const {
    const WindowGeometry::Sizes& shape = geometry_.output;
    const TileEpilogue& epilogue = product_->epilogue;
    const std::int64_t pitch = memory.output_pitch > 0 ? memory.output_pitch : shape[3];
    const std::int64_t row_stride = shape[2] * pitch;
    const std::int64_t offset =
        (at.image * shape[1] + at.row) * row_stride + at.column * pitch + columns.first;
    const kernels::Extent extent = {std::min<std::int64_t>(weights_->square, shape[1] - at.row),
                                    std::min<std::int64_t>(weights_->square, shape[2] - at.column)};
    weights_->transforms.transform_output(
        {sums, sum_stride_, columns.count},
        {memory.output_as<float>() + offset, epilogue.residual(memory, offset),
         &weights_->biases[columns.first], extent, row_stride, pitch, epilogue.range()});
    for (std::int64_t row = 0; row < extent.rows; ++row) {
      epilogue.finish(memory, offset + row * row_stride, {extent.columns, columns.count}, pitch);
    }
  }

  std::shared_ptr<const WinogradProduct> product_;
  const WinogradWeights* weights_;
  WindowGeometry geometry_;
  std::int64_t down_;  // Squares in an image.
  std::int64_t across_;
  std::int64_t squares_;
  std::int64_t blocks_;
  bool is_phased_;
  int threads_;
  std::int64_t pitch_;  // In floats, like the next two: from a square's inputs to the next's.
  std::int64_t input_stride_ = 0;  // From one point to the next.
  std::int64_t sum_stride_ = 0;
};

/// The side of the squares that repay their transforms and their larger weights, or 0 if none do.
int choose_square(const Filter& filter, const Dims& output, bool has_bfloat16) {
  constexpr std::int64_t kFewestChannels = 16;
  // Fewer squares than this cannot hide the time that it takes to fetch the weights.
  constexpr std::int64_t kFewestSquares = 9;
  constexpr std::int64_t kLargeFilter = 384 * 384;
  // Only large squares with weights near at hand beat a direct product in bfloat16.
  constexpr std::int64_t kLargeBesideBFloat16 = 192 * 192;
  if (has_bfloat16 && filter.inputs() * filter.channels() > kLargeBesideBFloat16) return 0;
  if (std::min(filter.inputs(), filter.channels()) < kFewestChannels) return 0;
  if (!output[1].is_constant() || !output[2].is_constant()) {
    return filter.inputs() * filter.channels() > kLargeFilter ? 2 : 4;
  }
  const std::int64_t height = output[1].value();
  const std::int64_t width = output[2].value();
  for (const int square : {4, 2}) {
    const bool fits = std::min(height, width) >= square;
    if (fits && divide_up(height, square) * divide_up(width, square) >= kFewestSquares)
      return square == 2 && has_bfloat16 ? 0 : square;
  }
  return 0;
}

}  // namespace

Step lower_winograd(const Node& node, const Target& target) {
  const ops::Conv& conv = *node.op.as<ops::Conv>();
  const auto suits = [](const ops::WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (target.save_memory || conv.groups != 1 || !std::ranges::all_of(conv.window.axes, suits))
    return {};
  if (!is_float32(node.input(0)->encoding()) || node.input(1)->type().is_quantized()) return {};
  const std::optional<Filter> filter = Filter::of_conv(node);
  const auto epilogue = TileEpilogue::of(node, conv.epilogue, target.set, /*kernel_adds=*/true);
  const int square = filter && epilogue
                         ? choose_square(*filter, node.output()->shape(), target.has_bfloat16())
                         : 0;
  if (square == 0) return {};
  const auto product = std::make_shared<const WinogradProduct>(
      WinogradProduct{{*filter, square, target}, *epilogue, std::vector<float>(filter->inputs())});
  const auto bind = [product, window = conv.window](const StepShapes& shapes) {
    return WinogradTask(product, {window, shapes}, shapes.threads).task();
  };
  return {"winograd_f32" + epilogue->name(), bind, {1, 2}};
}

}  // namespace sanderling::cpu
