// Attention. A head's keys and values are packed as panels, and then a few queries at a time go
// from scores to results, so the scores never leave the cache.
//
// Where there are heads enough, a tile takes one and packs it in its own scratch. Otherwise a first
// phase packs them all, and a tile takes some of a head's queries.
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
constexpr std::int64_t kScoreBytes = sizeof(float);

/// The right operand of one of a head's two products.
struct HeadOperand {
  ops::Attention::Role role;
  std::int64_t depth;
  std::int64_t depth_stride;
  std::int64_t column_stride;
  std::int64_t offset;  // In the packed head, in floats.
  std::vector<Range> panels;

  float* packed(float* head, Range panel) const {
    return head + offset + panel.first * (depth + 1);
  }
};

template <typename Element>
struct StridedRows {
  Element* first;
  std::int64_t stride;
};

/// The work on one head.
class Heads {
 public:
  Heads(const ops::Attention& op, const Layout& layout, bool has_mask, kernels::InstructionSet set)
      : op_(op),
        layout_(layout),
        has_mask_(has_mask),
        gemm_(kernels::float_gemm(set)),
        gather_(kernels::copy_kernels(set).gather(sizeof(float))),
        softmax_(kernels::softmax_kernels(set)),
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
                cut_into_panels(layout.value_size, gemm_)} {}

  std::int64_t table_bytes() const {
    return (std::ssize(keys_.panels) + std::ssize(values_.panels)) * std::int64_t{sizeof(Range)};
  }
  std::int64_t score_floats() const { return kQueriesAtOnce * pitch_; }
  std::int64_t packed_floats() const {
    return values_.offset + (layout_.keys + 1) * round_up(layout_.value_size, gemm_.lanes);
  }

  void pack(const StepMemory& memory, std::int64_t head, float* packed) const {
    for (const HeadOperand* operand : {&keys_, &values_}) {
      const float* matrix =
          memory.input<float>(operand->role) + layout_.offset(operand->role, head);
      for (const Range& panel : operand->panels) {
        const std::int64_t width = round_up(panel.count, gemm_.lanes);
        float* first = operand->packed(packed, panel);
        std::fill_n(first, (width == panel.count ? 1 : operand->depth + 1) * width, 0);
        gather_({reinterpret_cast<const std::byte*>(matrix + panel.first * operand->column_stride),
                 operand->depth_stride,
                 operand->column_stride,
                 reinterpret_cast<std::byte*>(first + width),
                 width,
                 {operand->depth, panel.count}});
      }
    }
  }

  /// The scores lie at the start of the scratch.
  void attend(const StepMemory& memory, std::int64_t head, float* packed, Range queries) const {
    auto* scores = reinterpret_cast<float*>(memory.scratch);
    for (std::int64_t first = queries.first; first < queries.end() && !memory.stop->requested();
         first += kQueriesAtOnce) {
      const std::int64_t count = std::min(kQueriesAtOnce, queries.end() - first);
      const auto rows = [&]<typename Element>(int role, Element* tensor) {
        const std::int64_t stride = layout_.row_stride(role);
        return StridedRows<Element>{tensor + layout_.offset(role, head) + first * stride, stride};
      };
      multiply(keys_, packed, rows(kQueries, memory.input<float>(kQueries)), {scores, pitch_},
               count);
      weigh(scores, count,
            has_mask_ ? rows(kMask, memory.input<float>(kMask)) : StridedRows<const float>{});
      multiply(values_, packed, {scores, pitch_}, rows(kResult, memory.output_as<float>()), count);
    }
  }

 private:
  void weigh(float* scores, std::int64_t count, StridedRows<const float> mask) const {
    const bool scale_is_beta = !has_mask_ && op_.scale > 0;
    for (std::int64_t i = 0; i < count && !scale_is_beta; ++i) {
      softmax_.scale_and_mask(scores + i * pitch_, layout_.keys, op_.scale,
                              mask.first + i * mask.stride);
    }
    auto* block = reinterpret_cast<std::byte*>(scores);
    softmax_.along_rows({block, block, {count, layout_.keys}, pitch_},
                        scale_is_beta ? op_.scale : 1);
    for (std::int64_t i = 0; i < count && op_.zeroes_nan; ++i) {
      if (std::isnan(scores[i * pitch_])) std::fill_n(scores + i * pitch_, layout_.keys, 0);
    }
  }

  void multiply(const HeadOperand& operand, float* packed, StridedRows<const float> input,
                StridedRows<float> output, std::int64_t count) const {
    constexpr std::array<std::int64_t, 1> kOneSegment = {0};
    std::array<const std::byte*, kQueriesAtOnce> rows;
    for (std::int64_t i = 0; i < count; ++i)
      rows[i] = reinterpret_cast<const std::byte*>(input.first + i * input.stride);
    for (const Range& panel : operand.panels) {
      gemm_.multiply[divide_up(panel.count, gemm_.lanes) - 1](
          {std::span(rows).first(count),
           kOneSegment,
           operand.depth,
           reinterpret_cast<std::byte*>(operand.packed(packed, panel)),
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
  kernels::SoftmaxKernels softmax_;
  std::int64_t pitch_;  // Of a row of scores.
  HeadOperand keys_;
  HeadOperand values_;
};

Task task_by_heads(const std::shared_ptr<const Heads>& heads, std::int64_t count,
                   std::int64_t queries) {
  const auto run = [=](std::int64_t head, const StepMemory& memory) {
    float* packed = reinterpret_cast<float*>(memory.scratch) + heads->score_floats();
    heads->pack(memory, head, packed);
    heads->attend(memory, head, packed, {0, queries});
  };
  return {count, run, (heads->score_floats() + heads->packed_floats()) * kScoreBytes};
}

Task task_in_phases(const std::shared_ptr<const Heads>& heads, std::int64_t count,
                    std::int64_t queries, int threads) {
  const std::int64_t floats = heads->packed_floats();
  const auto packed = [floats](const StepMemory& memory, std::int64_t head) {
    return reinterpret_cast<float*>(memory.workspace) + head * floats;
  };
  const Task packing = {count, [=](std::int64_t head, const StepMemory& memory) {
                          heads->pack(memory, head, packed(memory, head));
                        }};
  const Grid grid({1, count, queries}, {static_cast<double>(floats) / 8, threads, kQueriesAtOnce});
  const auto run = [=](std::int64_t tile, const StepMemory& memory) {
    const Box box = grid[tile];
    for (std::int64_t head = box.rows.first; head < box.rows.end(); ++head) {
      heads->attend(memory, head, packed(memory, head), box.columns);
    }
  };
  return {grid.tiles(),
          run,
          heads->score_floats() * kScoreBytes,
          checked_multiply(count, floats * kScoreBytes),
          {packing}};
}

bool has_adjacent_rows(const Layout& layout, bool has_mask) {
  const auto is_adjacent = [&](int role, std::int64_t columns) {
    return columns == 1 || layout.column_stride(role) == 1;
  };
  return is_adjacent(kQueries, layout.key_size) && is_adjacent(kResult, layout.value_size) &&
         (!has_mask || is_adjacent(kMask, layout.keys));
}

}  // namespace

Step lower_attention(const Node& node, const Target& target) {
  const auto bind = [op = *node.op.as<ops::Attention>(),
                     set = target.set](const StepShapes& shapes) -> std::optional<Task> {
    std::vector<Shape> operands;
    for (int i = 0; i < std::ssize(shapes.inputs); ++i) operands.push_back(shapes.input(i));
    const Layout layout = op.layout(operands, shapes.output());
    const bool has_mask = operands.size() > kMask;
    if (layout.keys == 0 || layout.key_size == 0 || !has_adjacent_rows(layout, has_mask))
      return std::nullopt;
    if (std::max(layout.keys, layout.value_size) > kMostRunTimeColumns) return std::nullopt;
    const auto heads = std::make_shared<const Heads>(op, layout, has_mask, set);
    const std::int64_t count = element_count(layout.batch);
    const bool heads_suffice =
        count % shapes.threads == 0 || count >= std::int64_t{4} * shapes.threads;
    Task task = heads_suffice ? task_by_heads(heads, count, layout.queries)
                              : task_in_phases(heads, count, layout.queries, shapes.threads);
    task.table_bytes = heads->table_bytes();
    return task;
  };
  return {"attention_f32", bind};
}

}  // namespace sanderling::cpu
