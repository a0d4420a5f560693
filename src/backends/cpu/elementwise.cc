// Unary and binary operators, and changes of encoding.
#include <fmt/core.h>
#include <algorithm>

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

/// A step that passes stretches of its input through `kernel(MapCall)`.
template <typename Kernel>
Step map_step(std::string name, const Node& node, const Kernel& kernel) {
  const std::int64_t input_size = element_size(node.input(0)->dtype());
  const std::int64_t output_size = element_size(node.output()->dtype());
  const auto bind = [=](const StepShapes& shapes) {
    const Grid grid({1, 1, element_count(shapes.output())},
                    {kCyclesPerElement, shapes.threads, kGranule});
    return Task{grid.tiles(), [=](std::int64_t tile, const StepMemory& memory) {
                  const Range range = grid[tile].columns;
                  kernel(MapCall{memory.inputs[0] + range.first * input_size,
                                 memory.output + range.first * output_size,
                                 {1, range.count},
                                 0});
                }};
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

/// `codings` has all of a call but its places and sizes.
Task binary_task(kernels::BinaryKernel kernel, const kernels::BinaryCall& codings,
                 const StepShapes& shapes) {
  const Shape shape = shapes.output();
  const std::int64_t size = element_size(shapes.result.type.dtype());
  const LoopNest nest(shape,
                      {strides_of(shape), ops::broadcast_strides(shapes.input(0), shape.size()),
                       ops::broadcast_strides(shapes.input(1), shape.size())});
  const double row_cycles = 8.0 / static_cast<double>(nest.sizes()[2]);
  const Grid grid(nest.sizes(), {kCyclesPerElement + row_cycles, shapes.threads, kGranule});
  const auto run = [=](std::int64_t tile, const StepMemory& memory) {
    const Box box = grid[tile];
    for (std::int64_t plane = box.planes.first; plane < box.planes.end(); ++plane) {
      const auto operand = [&](int index, const kernels::ByteCoding& coding) {
        return kernels::BinaryOperand{
            memory.inputs[index - 1] + nest.offset(index, plane, box) * size,
            nest.row_stride(index), nest.column_stride(index) == 0, coding};
      };
      kernel({operand(1, codings.a.coding),
              operand(2, codings.b.coding),
              memory.output + nest.offset(0, plane, box) * size,
              {box.rows.count, box.columns.count},
              nest.row_stride(0),
              codings.output_coding});
    }
  };
  return {grid.tiles(), run};
}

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
  return {fmt::format("{}_{}", function, type_name(encodings[0])),
          [=](const StepShapes& shapes) { return binary_task(kernel, codings, shapes); }};
}

}  // namespace sanderling::cpu
