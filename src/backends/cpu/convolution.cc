// Convolution, and matrix product with constant weights, on the GEMM kernels.
//
// A tile is a stretch of output pixels by a stretch of panels. Small weights stay in the cache, so
// a tile takes them all. Large ones are cut up, and each panel meets as many pixels as a tile may
// take while the next is fetched.
#include <fmt/core.h>

#include <memory>
#include <utility>

#include "backends/cpu/encodings.h"
#include "backends/cpu/gemm_rows.h"
#include "backends/cpu/lowerings.h"
#include "backends/cpu/tile_epilogue.h"
#include "base/checked.h"
#include "ops/conv.h"
#include "ops/matmul.h"
#include "ops/product.h"

namespace sanderling::cpu {
namespace {

constexpr std::int64_t kSmallWeights = 144 << 10;
/// The input and output of a tile that takes all the weights; and the input of one that does not.
constexpr std::int64_t kSmallBlock = 64 << 10;
constexpr std::int64_t kLargeBlock = 256 << 10;
/// A multiple of every register tile's height, but for Arm's 5.
constexpr std::int64_t kRowGranule = 24;
/// What finishing a vector of results costs, in words of depth.
constexpr double kFinishingWords = 8;

/// What every binding of one node shares.
struct Product {
  PackedWeights weights;
  TileEpilogue epilogue;
  std::int32_t zero_point;
  std::int64_t output_size;  // Of an element.
  bool keeps_sums;
  kernels::InstructionSet set;
  kernels::MatrixVectorKernels matrix_vector = kernels::matrix_vector_kernels(set);

  bool has_large_weights() const { return weights.wide_bytes() > kSmallWeights; }
  /// The scratch that a narrow panel is widened into.
  std::int64_t widened_bytes() const {
    const kernels::GemmKernels& gemm = weights.gemm;
    return weights.narrow ? (weights.narrow->depth + 1) * gemm.widest_panel * gemm.lanes * 4 : 0;
  }
  /// For one pixel and an average panel.
  double cycles() const {
    const std::int64_t vector_bytes =
        weights.word_bytes() * (weights.takes_dots() ? 8 : weights.gemm.lanes);
    const auto vectors =
        static_cast<double>(weights.wide_bytes()) / static_cast<double>(vector_bytes);
    return (vectors / static_cast<double>(weights.panels.size()) +
            kFinishingWords * weights.panels[0].vectors) /
           2;
  }
};

Grid cut_pixels(const Product& product, const WindowGeometry& geometry, int threads) {
  const std::int64_t panels = std::ssize(product.weights.panels);
  const std::int64_t input_bytes = geometry.input[3] * product.weights.element_size();
  const std::int64_t output_bytes = geometry.output[3] * product.output_size;
  const bool can_round = product.cycles() * kRowGranule < kLongestTile;
  const std::int64_t granule = can_round ? kRowGranule : kRowGranule / 4;
  if (!product.has_large_weights()) {
    return {geometry.output_pixels(),
            {product.cycles() * static_cast<double>(panels), threads, granule,
             kSmallBlock / (input_bytes + output_bytes)}};
  }
  const bool panels_suffice = panels % threads == 0 || panels >= std::int64_t{4} * threads;
  return {geometry.output_pixels(),
          {product.cycles(), panels_suffice ? 1 : threads, granule, kLargeBlock / input_bytes}};
}

class GemmTask {
 public:
  GemmTask(std::shared_ptr<const Product> product, const WindowGeometry& geometry, int threads)
      : product_(std::move(product)),
        geometry_(geometry),
        grid_(cut_pixels(*product_, geometry, threads)),
        rows_(geometry, grid_, product_->weights, product_->zero_point, product_->set) {
    if (product_->has_large_weights()) cut_panels(threads);
  }

  /// `output` is the node's own shape, and the geometry's may be one line.
  static Task task(const std::shared_ptr<const GemmTask>& self, const Shape& output) {
    const Product& product = *self->product_;
    Task task = {.tiles = self->grid_.tiles() * self->panel_pieces_,
                 .run = [self](std::int64_t tile,
                               const StepMemory& memory) { self->run_tile(tile, memory); },
                 .scratch_bytes = self->widened_offset() + product.widened_bytes(),
                 .takes_pitch = !product.epilogue.has_operands()};
    if (output.size() != 4 || product.weights.narrow) return task;
    const auto run_rows = [self, width = output[2],
                           is_line = !std::ranges::equal(output, self->geometry_.output)](
                              Range rows, const StepMemory& memory) {
      const Box whole =
          is_line ? Box{{0, 1}, {0, 1}, rows.times(width)} : self->geometry_.box_of(rows);
      self->grid_.cover(whole, [&](const Box& box) { return self->run_box(box, memory); });
    };
    task.by_rows = {.run = run_rows,
                    .cycles = product.cycles() *
                              static_cast<double>(output[2] * std::ssize(product.weights.panels)),
                    .weight_bytes = product.weights.blob.size(),
                    .window = self->geometry_.row_window()};
    return task;
  }

 private:
  void run_tile(std::int64_t tile, const StepMemory& memory) const {
    const std::int64_t block = panels_outermost_ ? tile % grid_.tiles() : tile / panel_pieces_;
    const std::int64_t piece = panels_outermost_ ? tile / grid_.tiles() : tile % panel_pieces_;
    const Box box = grid_[block];
    const bool has_rows =
        memory.follows && piece > 0 && !panels_outermost_ && box.planes.count == 1;
    for (std::int64_t image = box.planes.first; image < box.planes.end(); ++image) {
      multiply(memory, has_rows ? GemmRows::found(memory, box) : rows_.find(memory, image, box),
               geometry_.first_pixel(image, box), panels_of(piece));
    }
  }

  /// Takes one image's box through all the panels. False if the run must stop.
  bool run_box(const Box& box, const StepMemory& memory) const {
    const std::span<const std::byte*> rows = rows_.find(memory, box.planes.first, box);
    for (std::int64_t piece = 0; piece < panel_pieces_; ++piece) {
      multiply(memory, rows, geometry_.first_pixel(box.planes.first, box), panels_of(piece));
      if (memory.stop->requested()) return false;
    }
    return true;
  }

  Range panels_of(std::int64_t piece) const {
    return Range::piece(std::ssize(product_->weights.panels), panel_pieces_, piece);
  }

  std::int64_t widened_offset() const { return round_up(rows_.scratch_bytes(), kCacheLine); }

  void cut_panels(int threads) {
    constexpr double kBytesPerCycle = 8;  // From beyond this core's caches.
    const PackedWeights& weights = product_->weights;
    const std::int64_t panels = std::ssize(weights.panels);
    const std::int64_t pixels = element_count(geometry_.output_pixels());
    const std::int64_t widening = weights.narrow ? 4 : 0;  // It costs as much as this many pixels.
    const double cycles = product_->cycles() * static_cast<double>((pixels + widening) * panels) +
                          static_cast<double>(weights.blob.size()) / kBytesPerCycle;
    const std::int64_t pieces = divide_up(wanted_tiles(cycles, threads), grid_.tiles());
    panel_pieces_ = std::min(pieces > 1 ? round_up(pieces, threads) : 1, panels);
    // Each thread starts on a stretch of the tiles, so this decides what they share: the less.
    // But a copy of the input serves all of a block's tiles only if they come in turn.
    const std::int64_t input_bytes = element_count(geometry_.input) * weights.element_size();
    panels_outermost_ =
        grid_.tiles() > 1 && weights.blob.size() > input_bytes * (rows_.converts() ? 4 : 1);
  }

  void multiply(const StepMemory& memory, std::span<const std::byte*> rows, std::int64_t pixel,
                Range panels) const {
    const PackedWeights& weights = product_->weights;
    const std::int64_t pitch = memory.output_pitch > 0 ? memory.output_pitch : geometry_.output[3];
    std::int64_t first_input = 0;
    const auto point_at_group = [&](std::int64_t input) {
      const std::int64_t move =
          (input - std::exchange(first_input, input)) * weights.element_size();
      for (std::size_t i = 0; move != 0 && i < rows.size(); ++i) rows[i] += move;
    };
    for (std::int64_t index = panels.first; index < panels.end();) {
      const Panel& panel = weights.panels[index];
      point_at_group(panel.first_input);
      const std::int64_t offset = pixel * pitch + panel.columns.first;
      index += call_kernel(
          {rows, rows_.segment_offsets(), weights.segment_words, weights.bytes_of(panel).data(),
           panel.columns.count, memory.output + offset * product_->output_size, pitch,
           product_->epilogue.residual(memory, offset), product_->epilogue.range(),
           product_->has_large_weights() ? weights_after(index)
                                         : residual_after(memory, {pixel, std::ssize(rows)}, panel),
           product_->keeps_sums},
          std::span(weights.panels).subspan(index, panels.end() - index), memory);
    }
    point_at_group(0);
    const std::int64_t first = weights.panels[panels.first].columns.first;
    const std::int64_t end = weights.panels[panels.end() - 1].columns.end();
    product_->epilogue.finish(memory, pixel * pitch + first, {std::ssize(rows), end - first},
                              pitch);
  }

  /// Makes the call for the first of the panels, or for several at once, and says how many.
  int call_kernel(kernels::GemmCall call, std::span<const Panel> panels,
                  const StepMemory& memory) const {
    const PackedWeights& weights = product_->weights;
    const kernels::MatrixVectorKernels& matrix_vector = product_->matrix_vector;
    const int kind = panels[0].vectors - 1;
    const bool is_vector = call.rows.size() == 1 && weights.segments == 1;
    if (weights.narrow && is_vector) {
      matrix_vector.multiply_narrow[kind](call, *weights.narrow);
      return 1;
    }
    if (weights.narrow) {
      std::byte* widened = memory.scratch + widened_offset();
      matrix_vector.widen[kind](call.panel, *weights.narrow, reinterpret_cast<float*>(widened));
      call.panel = widened;
    } else if (is_vector && begins_wide(panels)) {
      call.columns *= matrix_vector.wide_panels;
      matrix_vector.multiply_wide(call);
      return matrix_vector.wide_panels;
    }
    weights.gemm.multiply[kind](call);
    return 1;
  }

  bool begins_wide(std::span<const Panel> panels) const {
    const PackedWeights& weights = product_->weights;
    const int count = product_->matrix_vector.wide_panels;
    const auto is_usual = [&](const Panel& panel) {
      return panel.columns.count == std::int64_t{weights.gemm.usual_panel} * weights.gemm.lanes &&
             panel.first_input == panels[0].first_input;
    };
    return weights.arithmetic == PackedWeights::Arithmetic::kFloats && !weights.takes_dots() &&
           std::ssize(panels) >= count && std::ranges::all_of(panels.first(count), is_usual);
  }

  std::span<const std::byte> weights_after(std::int64_t panel) const {
    const PackedWeights& weights = product_->weights;
    if (panel + 1 == std::ssize(weights.panels)) return {};
    return weights.bytes_of(weights.panels[panel + 1]);
  }

  /// A panel's share of the next block's residual, which the processor is slow to fetch by panels.
  std::span<const std::byte> residual_after(const StepMemory& memory, Range pixels,
                                            const Panel& panel) const {
    if (!product_->epilogue.has_operands() ||
        pixels.end() + pixels.count > element_count(geometry_.output_pixels()))
      return {};
    const Range share = panel.columns.times(pixels.count * product_->output_size);
    // Through an integer, since a chain holds only some rows.
    const auto next = reinterpret_cast<std::uintptr_t>(product_->epilogue.added(memory)) +
                      pixels.end() * geometry_.output[3] * product_->output_size;
    return {reinterpret_cast<const std::byte*>(next + share.first),
            static_cast<std::size_t>(share.count)};
  }

  std::shared_ptr<const Product> product_;
  WindowGeometry geometry_;
  Grid grid_;
  GemmRows rows_;
  std::int64_t panel_pieces_ = 1;
  bool panels_outermost_ = false;
};

/// All the rows of the operands as one line of pixels.
WindowGeometry as_one_line(const StepShapes& shapes) {
  const Shape output = shapes.output();
  const std::int64_t rows = element_count(output) / output.back();
  return {{}, {1, 1, rows, shapes.input(0).back()}, {1, 1, rows, output.back()}};
}

bool is_pointwise(const ops::Window& window) {
  return std::ranges::all_of(window.axes, [](const ops::WindowAxis& axis) {
    return axis.size == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.pad_after == 0;
  });
}

std::string_view weights_name(const PackedWeights& weights) {
  if (!weights.narrow) return "";
  return weights.narrow->has_nibbles ? "_w4" : "_w8";
}

Step lower_product(std::string_view name, const Node& node, const ops::Conv& conv,
                   const std::optional<Filter>& filter, const Target& target) {
  std::optional<TileEpilogue> epilogue = TileEpilogue::of(node, conv.epilogue, target.set, true);
  if (!filter || !epilogue) return {};
  const bool rows_are_adjacent = conv.groups == 1 && conv.window.axes[1].dilation == 1;
  const std::int64_t segments = filter->height() * (rows_are_adjacent ? 1 : filter->width());
  std::optional<PackedWeights> weights =
      PackedWeights::pack(*filter, conv.groups, segments, target);
  if (!weights) return {};

  const Encoding& input = filter->input_encoding();
  const auto product = std::make_shared<const Product>(
      Product{std::move(*weights), std::move(*epilogue), is_float32(input) ? 0 : input.zero_point(),
              static_cast<std::int64_t>(element_size(node.output()->dtype())),
              ops::gives_sums(node.output()->encoding()), target.set});
  const auto bind = [product, window = conv.window](const StepShapes& shapes) {
    const WindowGeometry geometry =
        is_pointwise(window) ? as_one_line(shapes) : WindowGeometry(window, shapes);
    return GemmTask::task(std::make_shared<GemmTask>(product, geometry, shapes.threads),
                          shapes.output());
  };
  const bool is_bfloat16 = product->weights.arithmetic == PackedWeights::Arithmetic::kBFloats;
  return {fmt::format("{}_{}{}{}", name, is_bfloat16 ? "bf16" : type_name(input),
                      weights_name(product->weights), product->epilogue.name()),
          bind,
          {1, 2}};
}

}  // namespace

Step lower_conv(const Node& node, const Target& target) {
  const ops::Conv& conv = *node.op.as<ops::Conv>();
  return lower_product(is_pointwise(conv.window) ? "pointwise" : "conv", node, conv,
                       Filter::of_conv(node), target);
}

Step lower_matmul(const Node& node, const Target& target) {
  const ops::Conv pointwise = {.window = {}, .epilogue = node.op.as<ops::MatMul>()->epilogue};
  return lower_product("gemm", node, pointwise, Filter::of_matmul(node), target);
}

}  // namespace sanderling::cpu
