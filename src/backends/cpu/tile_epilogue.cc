#include "backends/cpu/tile_epilogue.h"

#include <algorithm>
#include <numeric>

#include "backends/cpu/encodings.h"
#include "ops/product.h"

namespace sanderling::cpu {
namespace {

using kernels::ByteTable;
using kernels::MapCall;

const ops::Unary* leading_unary(std::span<const ops::EpilogueStep> steps) {
  return steps.empty() ? nullptr : std::get_if<ops::Unary>(&steps.front().operation);
}

/// Takes the leading unary steps, and gives them as one table. `encoding` follows them.
ByteTable take_table(std::span<const ops::EpilogueStep>& steps, Encoding& encoding) {
  ByteTable table;
  std::iota(table.begin(), table.end(), 0);
  for (; leading_unary(steps); steps = steps.subspan(1)) {
    const ByteTable next = byte_table(encoding, *leading_unary(steps), steps.front().result);
    for (std::uint8_t& entry : table) entry = next[entry];
    encoding = steps.front().result;
  }
  return table;
}

/// Puts the table in the range's bounds, if it only clamps.
bool fold_into_range(const ByteTable& table, kernels::OutputRange& range) {
  for (int byte = 0; byte < std::ssize(table); ++byte) {
    if (table[byte] != std::min<int>(std::max<int>(byte, table.front()), table.back()))
      return false;
  }
  range.lowest = table.front();
  range.highest = table.back();
  return true;
}

}  // namespace

std::optional<TileEpilogue> TileEpilogue::of(const Node& node, const ops::Epilogue& steps,
                                             kernels::InstructionSet set, bool kernel_adds) {
  const Encoding product = node.result.value_or(node.input(0)->encoding());
  if (ops::gives_sums(product) && kernel_adds && is_unsigned_bytes(node.input(0)->encoding())) {
    return TileEpilogue(set);
  }
  const auto suits = is_float32(product) ? is_float32 : is_unsigned_bytes;
  if (!suits(product) || !suits(node.input(0)->encoding())) return std::nullopt;
  TileEpilogue epilogue(set);
  for (const ops::EpilogueStep& step : steps) {
    const auto* add = std::get_if<ops::AddOperand>(&step.operation);
    if (!suits(step.result) || (add && !suits(node.input(add->input)->encoding()))) {
      return std::nullopt;
    }
    if (add) epilogue.added_ = add->input;
    epilogue.name_ += "+";
    epilogue.name_ += add ? "add" : std::get<ops::Unary>(step.operation).function_name();
  }
  if (is_float32(product)) {
    epilogue.plan_floats(steps, kernel_adds);
  } else {
    epilogue.plan_bytes(node, product, steps);
  }
  return epilogue;
}

void TileEpilogue::finish(const StepMemory& memory, std::int64_t offset, kernels::Extent extent,
                          std::int64_t stride) const {
  if (extent.columns == stride) extent = {1, extent.rows * extent.columns};
  std::byte* block = memory.output + offset * element_size_;
  for (const Stage& stage : stages_) {
    stage({block, block, extent, stride}, memory, offset * element_size_);
  }
}

void TileEpilogue::plan_floats(Steps steps, bool kernel_adds) {
  element_size_ = sizeof(float);
  if (kernel_adds && !steps.empty() && !leading_unary(steps)) {
    residual_ = std::get<ops::AddOperand>(steps.front().operation).input;
    steps = steps.subspan(1);
  }
  if (const ops::Unary* unary = leading_unary(steps);
      unary && unary->function == ops::Unary::Function::kClamp) {
    range_ = {unary->alpha, unary->beta};
    steps = steps.subspan(1);
  }
  for (const ops::EpilogueStep& step : steps) {
    if (const auto* add = std::get_if<ops::AddOperand>(&step.operation)) {
      add_sum(kernels::binary_kernels(set_).find_float("add"), add->input, {});
    } else {
      add_unary(std::get<ops::Unary>(step.operation));
    }
  }
}

void TileEpilogue::plan_bytes(const Node& node, Encoding encoding, Steps steps) {
  range_ = byte_coding(encoding).range;
  if (const ByteTable table = take_table(steps, encoding); !fold_into_range(table, range_)) {
    add_table(table);
  }
  while (!steps.empty()) {
    const int input = std::get<ops::AddOperand>(steps.front().operation).input;
    kernels::BinaryCall codings = {};
    codings.a.coding = byte_coding(encoding);
    codings.b.coding = byte_coding(node.input(input)->encoding());
    encoding = steps.front().result;
    codings.output_coding = byte_coding(encoding);
    steps = steps.subspan(1);
    const ByteTable table = take_table(steps, encoding);
    const bool is_folded = fold_into_range(table, codings.output_coding.range);
    add_sum(kernels::binary_kernels(set_).find_byte("add"), input, codings);
    if (!is_folded) add_table(table);
  }
}

void TileEpilogue::add_unary(const ops::Unary& unary) {
  const kernels::UnaryKernel kernel = kernels::unary_kernels(set_).find(unary.function_name());
  stages_.emplace_back([=](const MapCall& block, const StepMemory&, std::int64_t) {
    if (kernel) return kernel(block, unary.alpha, unary.beta);
    for (std::int64_t row = 0; row < block.extent.rows; ++row) {
      float* first = reinterpret_cast<float*>(block.output) + row * block.stride;
      for (float& x : std::span(first, block.extent.columns))
        x = static_cast<float>(unary.apply(x));
    }
  });
}

void TileEpilogue::add_sum(kernels::BinaryKernel add, int input,
                           const kernels::BinaryCall& codings) {
  stages_.emplace_back([=](const MapCall& block, const StepMemory& memory, std::int64_t offset) {
    add({{block.input, block.stride, false, codings.a.coding},
         {memory.inputs[input] + offset, block.stride, false, codings.b.coding},
         block.output,
         block.extent,
         block.stride,
         codings.output_coding});
  });
}

void TileEpilogue::add_table(const ByteTable& table) {
  const auto look_up = kernels::conversion_kernels(set_).look_up;
  stages_.emplace_back(
      [=](const MapCall& block, const StepMemory&, std::int64_t) { look_up(block, table); });
}

}  // namespace sanderling::cpu
