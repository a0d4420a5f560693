// Matrix product of two run-time operands. Each tile packs the panels that it uses. Bytes become
// 16-bit words, less their zero points.
#include <algorithm>
#include <cstring>
#include <utility>

#include "backends/cpu/encodings.h"
#include "backends/cpu/lowerings.h"
#include "backends/cpu/panels.h"
#include "backends/cpu/tile_epilogue.h"
#include "base/checked.h"
#include "kernels/copy.h"
#include "ops/indexing.h"
#include "ops/matmul.h"
#include "ops/product.h"

namespace sanderling::cpu {
namespace {

constexpr std::int64_t kPanelWord = 4;

struct ByteOperands {
  std::int32_t a_zero_point;
  kernels::ByteCoding b;
  float scale;  // From a sum to steps of the result.
  bool keeps_sums;
  decltype(kernels::ConversionKernels::center) center;
};

struct ProductSettings {
  kernels::GemmKernels gemm;
  kernels::GatherKernel gather;
  TileEpilogue epilogue;
  bool transpose_b;
  bool has_bias;
  std::optional<ByteOperands> bytes = {};
};

class DynamicMatMul {
 public:
  DynamicMatMul(ProductSettings settings, const StepShapes& shapes)
      : settings_(std::move(settings)),
        output_(shapes.output()),
        rows_(output_[output_.size() - 2]),
        columns_(output_.back()),
        depth_(shapes.input(0).back()),
        words_(settings_.bytes ? divide_up(depth_, 2) : depth_),
        input_size_(element_size(shapes.inputs[0]->type.dtype())),
        output_size_(element_size(shapes.result.type.dtype())),
        strides_{ops::broadcast_strides(shapes.input(0), output_.size()),
                 ops::broadcast_strides(shapes.input(1), output_.size())},
        panels_(cut_into_panels(columns_, settings_.gemm)),
        grid_({element_count(output_) / rows_ / columns_, std::ssize(panels_), rows_},
              {static_cast<double>(words_ + 8) * settings_.gemm.usual_panel / 2, shapes.threads,
               /*granule=*/12}),
        panel_bytes_((words_ + 2) * settings_.gemm.widest_panel * settings_.gemm.lanes *
                     kPanelWord) {}

  /// The scratch holds a panel, a pointer to each row and, for bytes, the rows as words.
  Task task() const {
    const std::int64_t row_bytes = sizeof(void*) + (settings_.bytes ? words_ * kPanelWord : 0);
    return {.tiles = grid_.tiles(),
            .run = *this,
            .scratch_bytes = panel_bytes_ + grid_.most_columns() * row_bytes,
            .table_bytes = std::ssize(std::as_bytes(std::span(panels_)))};
  }

  /// The grid's planes are matrices, its rows are panels, and its columns are rows of the result.
  void operator()(std::int64_t tile, const StepMemory& memory) const {
    const Box box = grid_[tile];
    const std::span rows(reinterpret_cast<const std::byte**>(memory.scratch + panel_bytes_),
                         box.columns.count);
    for (std::int64_t matrix = box.planes.first; matrix < box.planes.end(); ++matrix) {
      const std::byte* a = matrix_of(memory, 0, matrix);
      for (std::int64_t row = 0; row < box.columns.count; ++row) {
        rows[row] = a + (box.columns.first + row) * depth_ * input_size_;
      }
      if (settings_.bytes) widen(rows);
      for (const Range& panel : std::span(panels_).subspan(box.rows.first, box.rows.count)) {
        const std::byte* b = matrix_of(memory, 1, matrix);
        settings_.bytes ? pack_bytes(memory, b, panel) : pack_floats(memory, b, panel);
        multiply(memory, rows, (matrix * rows_ + box.columns.first) * columns_ + panel.first,
                 panel.count);
      }
    }
  }

 private:
  const std::byte* matrix_of(const StepMemory& memory, int operand, std::int64_t matrix) const {
    std::int64_t offset = 0;
    for (std::size_t axis = output_.size() - 2; axis-- > 0; matrix /= output_[axis]) {
      offset += matrix % output_[axis] * strides_[operand][axis];
    }
    return memory.inputs[operand] + offset * input_size_;
  }

  /// Half of a last word may be left as it was, since its weights are zero.
  void widen(std::span<const std::byte*> rows) const {
    auto* words = reinterpret_cast<std::byte*>(rows.data() + rows.size());
    for (const std::byte*& row : rows) {
      settings_.bytes->center({row, words, {1, depth_}, 0}, settings_.bytes->a_zero_point);
      row = std::exchange(words, words + words_ * kPanelWord);
    }
  }

  void pack_bytes(const StepMemory& memory, const std::byte* b, Range panel) const {
    const ByteOperands& bytes = *settings_.bytes;
    const std::int64_t width = round_up(panel.count, settings_.gemm.lanes);
    std::memset(memory.scratch, 0, (words_ + 2) * width * kPanelWord);
    std::fill_n(reinterpret_cast<float*>(memory.scratch) + width, width, bytes.scale);
    auto* halves = reinterpret_cast<std::int16_t*>(memory.scratch + 2 * width * kPanelWord);
    const std::int64_t depth_stride = settings_.transpose_b ? 1 : columns_;
    const std::int64_t column_stride = settings_.transpose_b ? depth_ : 1;
    const int flip = bytes.b.flip;
    const int zero_point = bytes.b.range.zero_point;
    for (std::int64_t k = 0; k < depth_; ++k) {
      const std::byte* from = b + k * depth_stride + panel.first * column_stride;
      std::int16_t* to = halves + k / 2 * 2 * width + k % 2;
      for (std::int64_t i = 0; i < panel.count; ++i)
        to[2 * i] = static_cast<std::int16_t>(
            (std::to_integer<int>(from[i * column_stride]) ^ flip) - zero_point);
    }
    kernels::arrange_word_weights(std::as_writable_bytes(std::span(halves, 2 * words_ * width)));
  }

  void pack_floats(const StepMemory& memory, const std::byte* b, Range panel) const {
    const std::int64_t width = round_up(panel.count, settings_.gemm.lanes);
    std::memset(memory.scratch, 0, (width == panel.count ? 1 : depth_ + 1) * width * kPanelWord);
    if (settings_.has_bias) {
      std::memcpy(memory.scratch, memory.input<float>(2) + panel.first, panel.count * kPanelWord);
    }
    const std::int64_t depth_stride = settings_.transpose_b ? 1 : columns_;
    const std::int64_t column_stride = settings_.transpose_b ? depth_ : 1;
    settings_.gather({b + panel.first * column_stride * kPanelWord,
                      depth_stride,
                      column_stride,
                      memory.scratch + width * kPanelWord,
                      width,
                      {depth_, panel.count}});
  }

  void multiply(const StepMemory& memory, std::span<const std::byte*> rows, std::int64_t offset,
                std::int64_t columns) const {
    constexpr std::array<std::int64_t, 1> kOneSegment = {0};
    const TileEpilogue& epilogue = settings_.epilogue;
    settings_.gemm.multiply[divide_up(columns, settings_.gemm.lanes) - 1](
        {rows,
         kOneSegment,
         words_,
         memory.scratch,
         columns,
         memory.output + offset * output_size_,
         columns_,
         epilogue.residual(memory, offset),
         epilogue.range(),
         {},
         settings_.bytes && settings_.bytes->keeps_sums});
    epilogue.finish(memory, offset, {std::ssize(rows), columns}, columns_);
  }

  ProductSettings settings_;
  Shape output_;
  std::int64_t rows_;
  std::int64_t columns_;
  std::int64_t depth_;
  std::int64_t words_;
  std::int64_t input_size_;  // These two are of an element.
  std::int64_t output_size_;
  std::array<Integers, 2> strides_;
  std::vector<Range> panels_;
  Grid grid_;
  std::int64_t panel_bytes_;
};

/// Null unless each operand is bytes with one scale, and there is no bias.
std::optional<ByteOperands> byte_operands(const Node& node, kernels::InstructionSet set) {
  const Encoding& a = node.input(0)->encoding();
  const Encoding& b = node.input(1)->encoding();
  if (!is_unsigned_bytes(a) || !is_bytes(b) || node.input(2)) return std::nullopt;
  const Encoding result = node.result.value_or(a);
  const bool keeps_sums = ops::gives_sums(result);
  return ByteOperands{a.zero_point(), byte_coding(b),
                      keeps_sums ? 0 : ops::requantization_scale(a, b, result, 0), keeps_sums,
                      kernels::conversion_kernels(set).center};
}

/// Whether each sum, and it times the scale, is sure to fit in int32.
bool sums_fit(const ByteOperands& bytes, std::int64_t depth) {
  return 255.0 * 255 * static_cast<double>(depth) * std::max(bytes.scale, 1.0F) < 0x1p30;
}

}  // namespace

Step lower_dynamic_matmul(const Node& node, const Target& target) {
  const ops::MatMul& op = *node.op.as<ops::MatMul>();
  const auto is_float_or_absent = [](const Value* x) { return !x || is_float32(x->encoding()); };
  const std::optional<TileEpilogue> epilogue =
      TileEpilogue::of(node, op.epilogue, target.set, true);
  const std::optional<ByteOperands> bytes = byte_operands(node, target.set);
  if (!epilogue || (!bytes && !std::ranges::all_of(node.inputs, is_float_or_absent))) return {};
  const ProductSettings settings = {bytes ? word_gemm(target.set) : float_gemm(target.set),
                                    kernels::copy_kernels(target.set).gather(kPanelWord),
                                    *epilogue,
                                    op.transpose_b,
                                    node.input(2) != nullptr,
                                    bytes};
  return {(bytes ? "matmul_u8" : "matmul_f32") + epilogue->name(),
          [settings](const StepShapes& shapes) -> std::optional<Task> {
            const std::int64_t depth = shapes.input(0).back();
            if (depth == 0 || (settings.bytes && !sums_fit(*settings.bytes, depth)))
              return std::nullopt;
            if (shapes.output().back() > kMostRunTimeColumns) return std::nullopt;
            return DynamicMatMul(settings, shapes).task();
          }};
}

}  // namespace sanderling::cpu
