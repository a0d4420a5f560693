// Attention in two phases. The first packs each head's keys and values as panels. In the second, a
// tile takes a few queries from scores to results, so the scores never leave the cache.
#include "ops/attention.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "backends/cpu/lowerings.h"
#include "backends/cpu/panels.h"
#include "base/checked.h"
#include "kernels/copy.h"
#include "kernels/reduce.h"

namespace sanderling::cpu {
namespace {

using enum ops::Attention::Role;
using Layout = ops::Attention::Layout;

constexpr std::int64_t kQueriesAtOnce = 24;
constexpr std::int64_t kQueryGranule = 6;

/// One of a head's two products: its right operand, and where that is packed.
struct Operand {
  ops::Attention::Role role;
  std::int64_t depth;
  std::int64_t depth_stride;
  std::int64_t column_stride;
  std::int64_t offset;  // In the head's part of the workspace, in floats.
  std::vector<Range> panels;
};

class AttentionTask {
 public:
  AttentionTask(const ops::Attention& op, const Layout& layout, bool has_mask,
                kernels::InstructionSet set, int threads)
      : op_(op),
        layout_(layout),
        has_mask_(has_mask),
        gemm_(kernels::float_gemm(set)),
        gather_(kernels::copy_kernels(set).gather(sizeof(float))),
        softmax_(kernels::softmax_kernels(set).masked_row),
        pitch_(round_up(layout.keys, gemm_.lanes)),
        keys_{kKeys,
              layout.key_size,
              layout.column_stride(kKeys),
              layout.row_stride(kKeys),
              0,
              cut_into_panels(layout.keys, gemm_)},
        values_{kValues,
                layout.keys,
                layout.row_stride(kValues),
                layout.column_stride(kValues),
                (layout.key_size + 1) * pitch_,
                cut_into_panels(layout.value_size, gemm_)},
        head_floats_(values_.offset + (layout.keys + 1) * round_up(layout.value_size, gemm_.lanes)),
        heads_(element_count(layout.batch)),
        packing_({1, heads_, panel_count()},
                 {static_cast<double>(head_floats_) / static_cast<double>(panel_count()), threads}),
        grid_({1, heads_, layout.queries},
              {static_cast<double>(head_floats_) / 16 + static_cast<double>(pitch_), threads,
               kQueryGranule}) {}

  static Task task(const std::shared_ptr<const AttentionTask>& self) {
    constexpr std::int64_t kFloatBytes = sizeof(float);
    const Task packing = {
        self->packing_.tiles(),
        [self](std::int64_t tile, const StepMemory& memory) { self->pack(tile, memory); }};
    return {self->grid_.tiles(),
            [self](std::int64_t tile, const StepMemory& memory) { self->attend(tile, memory); },
            kQueriesAtOnce * self->pitch_ * kFloatBytes,
            checked_multiply(self->heads_, self->head_floats_ * kFloatBytes),
            {packing}};
  }

 private:
  std::int64_t panel_count() const { return std::ssize(keys_.panels) + std::ssize(values_.panels); }

  float* packed(const StepMemory& memory, std::int64_t head, const Operand& operand,
                Range panel) const {
    return reinterpret_cast<float*>(memory.workspace) + head * head_floats_ + operand.offset +
           panel.first * (operand.depth + 1);
  }

  void pack(std::int64_t tile, const StepMemory& memory) const {
    const Box box = packing_[tile];
    for (std::int64_t head = box.rows.first; head < box.rows.end(); ++head) {
      for (std::int64_t index = box.columns.first; index < box.columns.end(); ++index) {
        const std::int64_t of_values = index - std::ssize(keys_.panels);
        of_values < 0 ? pack_panel(memory, head, keys_, keys_.panels[index])
                      : pack_panel(memory, head, values_, values_.panels[of_values]);
      }
    }
  }

  void pack_panel(const StepMemory& memory, std::int64_t head, const Operand& operand,
                  Range panel) const {
    const std::int64_t width = round_up(panel.count, gemm_.lanes);
    float* first = packed(memory, head, operand, panel);
    std::fill_n(first, (width == panel.count ? 1 : operand.depth + 1) * width, 0);
    const float* from = memory.input<float>(operand.role) + layout_.offset(operand.role, head) +
                        panel.first * operand.column_stride;
    gather_({reinterpret_cast<const std::byte*>(from),
             operand.depth_stride,
             operand.column_stride,
             reinterpret_cast<std::byte*>(first + width),
             width,
             {operand.depth, panel.count}});
  }

  void attend(std::int64_t tile, const StepMemory& memory) const {
    const Box box = grid_[tile];
    for (std::int64_t head = box.rows.first; head < box.rows.end(); ++head) {
      for (std::int64_t first = box.columns.first; first < box.columns.end();
           first += kQueriesAtOnce) {
        attend_to(memory, head, {first, std::min(kQueriesAtOnce, box.columns.end() - first)});
      }
    }
  }

  void attend_to(const StepMemory& memory, std::int64_t head, Range queries) const {
    const auto start = [&](int role) {
      return layout_.offset(role, head) + queries.first * layout_.row_stride(role);
    };
    auto* scores = reinterpret_cast<float*>(memory.scratch);
    multiply(memory, head, keys_,
             {memory.input<float>(kQueries) + start(kQueries), layout_.row_stride(kQueries)},
             {scores, pitch_}, queries.count);
    const float* mask = has_mask_ ? memory.input<float>(kMask) + start(kMask) : nullptr;
    for (std::int64_t query = 0; query < queries.count; ++query) {
      float* row = scores + query * pitch_;
      softmax_(row, layout_.keys, op_.scale,
               mask ? mask + query * layout_.row_stride(kMask) : nullptr);
      if (op_.zeroes_nan && std::isnan(*row)) std::fill_n(row, layout_.keys, 0);
    }
    multiply(memory, head, values_, {scores, pitch_},
             {memory.output_as<float>() + start(kResult), layout_.row_stride(kResult)},
             queries.count);
  }

  template <typename Element>
  struct Rows {
    Element* first;
    std::int64_t stride;
  };

  void multiply(const StepMemory& memory, std::int64_t head, const Operand& operand,
                Rows<const float> input, Rows<float> output, std::int64_t count) const {
    constexpr std::array<std::int64_t, 1> kOneSegment = {0};
    std::array<const std::byte*, kQueriesAtOnce> rows;
    for (std::int64_t i = 0; i < count; ++i)
      rows[i] = reinterpret_cast<const std::byte*>(input.first + i * input.stride);
    for (const Range& panel : operand.panels) {
      gemm_.multiply[divide_up(panel.count, gemm_.lanes) - 1](
          {std::span(rows).first(count),
           kOneSegment,
           operand.depth,
           reinterpret_cast<std::byte*>(packed(memory, head, operand, panel)),
           panel.count,
           reinterpret_cast<std::byte*>(output.first + panel.first),
           output.stride,
           nullptr,
           {}});
    }
  }

  ops::Attention op_;
  Layout layout_;
  bool has_mask_;
  kernels::GemmKernels gemm_;
  kernels::GatherKernel gather_;
  decltype(kernels::SoftmaxKernels::masked_row) softmax_;
  std::int64_t pitch_;  // Of a row of scores.
  Operand keys_;
  Operand values_;
  std::int64_t head_floats_;
  std::int64_t heads_;
  Grid packing_;
  Grid grid_;
};

}  // namespace

Step lower_attention(const Node& node, const Target& target) {
  const auto bind = [op = *node.op.as<ops::Attention>(),
                     set = target.set](const StepShapes& shapes) -> std::optional<Task> {
    std::vector<Shape> operands;
    for (int i = 0; i < std::ssize(shapes.inputs); ++i) operands.push_back(shapes.input(i));
    const Layout layout = op.layout(operands, shapes.output());
    const auto is_adjacent = [&](int role, std::int64_t columns) {
      return columns == 1 || layout.column_stride(role) == 1;
    };
    const bool has_mask = operands.size() > kMask;
    if (layout.keys == 0 || layout.key_size == 0 || !is_adjacent(kQueries, layout.key_size) ||
        !is_adjacent(kResult, layout.value_size) ||
        (has_mask && !is_adjacent(kMask, layout.keys))) {
      return std::nullopt;
    }
    return AttentionTask::task(
        std::make_shared<const AttentionTask>(op, layout, has_mask, set, shapes.threads));
  };
  return {"attention_f32", bind};
}

}  // namespace sanderling::cpu
