// Unary and binary operators, and changes of encoding.
#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "backends/cpu/encodings.h"
#include "backends/cpu/loop_nest.h"
#include "backends/cpu/lowerings.h"
#include "ops/indexing.h"
#include "ops/quantize.h"

namespace sanderling::cpu {
namespace {

using kernels::MapCall;

/// Tiles begin on cache lines, so that two threads never write to one.
constexpr std::int64_t kGranule = 64;
constexpr double kCyclesPerElement = 0.5;

/// From `run(cells, memory)`, which makes any stretch of the output.
template <typename Run>
RowWork rows_of_cells(const Shape& shape, const Run& run) {
  if (shape.size() != 4) return {};
  const std::int64_t length = shape[2] * shape[3];
  return {[=](Range rows, const StepMemory& memory) { run(rows.times(length), memory); },
          kCyclesPerElement * static_cast<double>(length)};
}

/// A step that passes stretches of its input through `kernel(MapCall)`.
template <typename Kernel>
Step map_step(std::string name, const Node& node, const Kernel& kernel) {
  const std::int64_t input_size = element_size(node.input(0)->dtype());
  const std::int64_t output_size = element_size(node.output()->dtype());
  const auto bind = [=](const StepShapes& shapes) {
    const Grid grid({1, 1, element_count(shapes.output())},
                    {kCyclesPerElement, shapes.threads, kGranule});
    const auto run = [=](Range cells, const StepMemory& memory) {
      kernel(MapCall{memory.inputs[0] + cells.first * input_size,
                     memory.output + cells.first * output_size,
                     {1, cells.count},
                     0});
    };
    return Task{.tiles = grid.tiles(),
                .run = [=](std::int64_t tile,
                           const StepMemory& memory) { run(grid[tile].columns, memory); },
                .by_rows = rows_of_cells(shapes.output(), run)};
  };
  return {std::move(name), bind};
}

Step table_step(std::string_view name, const Node& node, const std::optional<ops::Unary>& function,
                const Target& target) {
  const kernels::ByteTable table =
      byte_table(node.input(0)->encoding(), function, node.output()->encoding());
  const kernels::ConversionKernels family = kernels::conversion_kernels(target.set);
  bool only_flips = true;
  for (std::size_t byte = 0; byte < table.size(); ++byte)
    only_flips &= table[byte] == (byte ^ 0x80);
  if (only_flips) return map_step("flip_sign", node, family.flip_sign);
  return map_step(fmt::format("{}_table", name), node,
                  [=](const MapCall& call) { family.look_up(call, table); });
}

class BinaryTask {
 public:
  /// `codings` has all of a call but its places and sizes.
  BinaryTask(kernels::BinaryKernel kernel, const kernels::BinaryCall& codings,
             const StepShapes& shapes)
      : kernel_(kernel),
        codings_(codings),
        shape_(shapes.output()),
        size_(element_size(shapes.result.type.dtype())),
        nest_(shape_, {strides_of(shape_), ops::broadcast_strides(shapes.input(0), shape_.size()),
                       ops::broadcast_strides(shapes.input(1), shape_.size())}),
        grid_(nest_.sizes(), {kCyclesPerElement + 8.0 / static_cast<double>(nest_.sizes()[2]),
                              shapes.threads, kGranule}) {}

  static Task task(const std::shared_ptr<const BinaryTask>& self) {
    const auto run_cells = [=](Range cells, const StepMemory& memory) {
      self->nest_.cover(cells, [&](const Box& box) { self->run(box, memory); });
    };
    return {.tiles = self->grid_.tiles(),
            .run = [=](std::int64_t tile,
                       const StepMemory& memory) { self->run(self->grid_[tile], memory); },
            .scratch_bytes = kJoinedRows * kShortRow * self->size_,
            .by_rows = rows_of_cells(self->shape_, run_cells)};
  }

 private:
  static constexpr std::int64_t kShortRow = 32;
  static constexpr std::int64_t kJoinedRows = 16;  // Together, a whole number of vectors.

  void run(const Box& box, const StepMemory& memory) const {
    for (std::int64_t plane = box.planes.first; plane < box.planes.end(); ++plane) {
      const auto operand = [&](int index, const kernels::ByteCoding& coding) {
        return kernels::BinaryOperand{
            memory.inputs[index - 1] + nest_.offset(index, plane, box) * size_,
            nest_.row_stride(index), nest_.column_stride(index) == 0, coding};
      };
      kernels::BinaryCall call = {operand(1, codings_.a.coding),
                                  operand(2, codings_.b.coding),
                                  memory.output + nest_.offset(0, plane, box) * size_,
                                  {box.rows.count, box.columns.count},
                                  nest_.row_stride(0),
                                  codings_.output_coding};
      run_short_rows(call, memory.scratch);
      kernel_(call);
    }
  }

  /// If b is one short row, such as a mean for each colour, takes several rows as one so that they
  /// fill the vectors. What remains stays in the call.
  void run_short_rows(kernels::BinaryCall& call, std::byte* scratch) const {
    const std::int64_t length = call.extent.columns;
    const std::int64_t groups = call.extent.rows / kJoinedRows;
    if (length >= kShortRow || groups < 4 || call.a.is_scalar || call.b.is_scalar ||
        call.b.stride != 0 || call.a.stride != length || call.output_stride != length) {
      return;
    }
    for (std::int64_t i = 0; i < kJoinedRows; ++i)
      std::memcpy(scratch + i * length * size_, call.b.data, length * size_);
    kernels::BinaryCall joined = call;
    joined.b.data = scratch;
    joined.a.stride = joined.output_stride = kJoinedRows * length;
    joined.extent = {groups, kJoinedRows * length};
    kernel_(joined);
    call.a.data += groups * kJoinedRows * length * size_;
    call.output += groups * kJoinedRows * length * size_;
    call.extent.rows %= kJoinedRows;
  }

  kernels::BinaryKernel kernel_;
  kernels::BinaryCall codings_;
  Shape shape_;
  std::int64_t size_;  // Of an element.
  LoopNest nest_;
  Grid grid_;
};

}  // namespace

Step lower_unary(const Node& node, const Target& target) {
  const ops::Unary op = *node.op.as<ops::Unary>();
  const Encoding& input = node.input(0)->encoding();
  const Encoding& result = node.output()->encoding();
  if (is_bytes(input) && is_bytes(result)) return table_step(op.function_name(), node, op, target);
  const kernels::UnaryKernel kernel = kernels::unary_kernels(target.set).find(op.function_name());
  if (!kernel || !is_float32(input) || !is_float32(result)) return {};
  return map_step(fmt::format("{}_f32", op.function_name()), node,
                  [=](const MapCall& call) { kernel(call, op.alpha, op.beta); });
}

Step lower_conversion(const Node& node, const Target& target) {
  const Encoding& input = node.input(0)->encoding();
  const Encoding& result = node.output()->encoding();
  const kernels::ConversionKernels family = kernels::conversion_kernels(target.set);
  if (node.op.as<ops::FlipSign>()) return map_step("flip_sign", node, family.flip_sign);
  if (is_bytes(input) && is_bytes(result))
    return table_step("quantize", node, std::nullopt, target);
  if (is_float32(input) && is_bytes(result)) {
    return map_step("quantize", node, [=, coding = byte_coding(result)](const MapCall& call) {
      family.quantize(call, coding);
    });
  }
  if (is_8_bit(input.dtype) && (!input.quantization || is_bytes(input)) && is_float32(result)) {
    return map_step("dequantize", node, [=, coding = byte_coding(input)](const MapCall& call) {
      family.dequantize(call, coding);
    });
  }
  return {};
}

Step lower_binary(const Node& node, const Target& target) {
  const std::string_view function = node.op.as<ops::Binary>()->function_name();
  const std::array encodings = {node.input(0)->encoding(), node.input(1)->encoding(),
                                node.output()->encoding()};
  const kernels::BinaryKernels family = kernels::binary_kernels(target.set);
  kernels::BinaryKernel kernel = nullptr;
  kernels::BinaryCall codings = {};
  if (std::ranges::all_of(encodings, is_float32)) kernel = family.find_float(function);
  if (std::ranges::all_of(encodings, is_bytes)) {
    kernel = family.find_byte(function);
    codings.a.coding = byte_coding(encodings[0]);
    codings.b.coding = byte_coding(encodings[1]);
    codings.output_coding = byte_coding(encodings[2]);
  }
  if (!kernel) return {};
  return {fmt::format("{}_{}", function, type_name(encodings[0])), [=](const StepShapes& shapes) {
            return BinaryTask::task(std::make_shared<BinaryTask>(kernel, codings, shapes));
          }};
}

}  // namespace sanderling::cpu
