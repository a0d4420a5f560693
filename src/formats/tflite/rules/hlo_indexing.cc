// StableHLO's gather and scatter, which read or write a window at each of a batch of starts.
#include <algorithm>

#include "formats/indexing.h"
#include "formats/tflite/rules.h"
#include "formats/tflite/stablehlo.h"
#include "ops/movement.h"

namespace sanderling::tflite {
namespace {

/// The windows along one axis of the operand.
struct WindowAxis {
  Value* starts = nullptr;   ///< In the batch's shape. Null stands for 0.
  Value* offsets = nullptr;  ///< Counts through the window. Null if the window lacks this axis.
};

/// Deals the coordinates that lie along `index_axis` of operand 1 out to the axes that they index.
std::vector<WindowAxis> deal_starts(const Operator& op, const Integers& indexed_axes,
                                    std::int64_t index_axis) {
  Builder& builder = op.builder();
  Value* indices = formats::cast(builder, op.plain_input(1), DType::kInt64);
  if (index_axis == indices->rank()) indices = formats::with_trailing_axes(builder, indices, 1);
  const int axis = ops::resolve_axis(index_axis, indices->rank());
  support(!indexed_axes.empty(), "indices that hold no coordinate");
  require(formats::fixed_size(indices, axis, "indices") == std::ssize(indexed_axes),
          "indices of shape {} do not fit axes {}", to_string(indices->shape()),
          to_string(indexed_axes));
  std::vector<WindowAxis> axes(op.input(0)->rank());
  other_axes(indexed_axes, std::ssize(axes));
  for (std::int64_t i = 0; i < std::ssize(indexed_axes); ++i) {
    axes[indexed_axes[i]].starts = formats::part_at(builder, indices, axis, i);
  }
  return axes;
}

/// The indices that name the windows, with the batch's axes first and then the window's.
std::vector<Value*> window_indices(Builder& builder, const Value* x, std::vector<WindowAxis> axes) {
  // The last axes that every window fills are copied as blocks.
  while (!axes.back().starts && axes.back().offsets &&
         axes.back().offsets->shape()[0] == x->shape()[axes.size() - 1]) {
    axes.pop_back();
  }
  const auto has_offsets = [](const WindowAxis& axis) { return axis.offsets != nullptr; };
  const auto window_rank = static_cast<int>(std::ranges::count_if(axes, has_offsets));
  int later_axes = window_rank;
  std::vector<Value*> indices;
  indices.reserve(axes.size());
  for (const auto& [starts, offsets] : axes) {
    Value* places = offsets ? formats::with_trailing_axes(builder, offsets, --later_axes)
                            : ops::scalar(builder, 0, {DType::kInt64});
    if (starts) {
      places = ops::binary(builder, BinaryFunction::kAdd, places,
                           formats::with_trailing_axes(builder, starts, window_rank));
    }
    indices.push_back(places);
  }
  return indices;
}

/// The order of axes that puts the batch's before the window's.
Permutation batch_axes_first(const Integers& window_axes, int rank) {
  const Integers order = joined(other_axes(window_axes, rank), window_axes);
  return {order.begin(), order.end()};
}

/// A window that would leave the operand is moved inside it.
Results hlo_gather(Operator& op) {
  Builder& builder = op.builder();
  const auto& options = op.options<schema::HloGatherOptions>();
  Value* x = op.moved_input(0);
  const Integers sizes = hlo_list(options.sizes());
  const Integers kept = other_axes(hlo_list(options.collapsed_axes()), x->rank());
  const Integers window_axes = hlo_list(options.window_axes());
  require(std::ssize(sizes) == x->rank() && kept.size() == window_axes.size(),
          "a window of {} does not fit shape {}", to_string(sizes), to_string(x->shape()));
  element_count(sizes);
  std::vector<WindowAxis> axes =
      deal_starts(op, hlo_list(options.indexed_axes()), options.index_axis());
  for (const std::int64_t axis : kept) axes[axis].offsets = formats::range(builder, x, sizes[axis]);
  for (int axis = 0; axis < x->rank(); ++axis) {
    Value*& starts = axes[axis].starts;
    if (!starts) continue;
    Value* latest = ops::sizes(builder, x, {ops::axis_sizes(x)[axis] - sizes[axis]});
    starts = ops::binary(builder, BinaryFunction::kMinimum,
                         formats::with_number(builder, BinaryFunction::kMaximum, starts, 0),
                         ops::reshape(builder, latest, {}));
  }
  Value* windows =
      formats::take(builder, x, window_indices(builder, x, axes), ops::Bounds::kStrict);
  return builder.add(ops::Transpose{ops::inverse(batch_axes_first(window_axes, windows->rank()))},
                     {windows});
}

ops::Put::Function scatter_function(std::optional<BinaryFunction> body) {
  using enum ops::Put::Function;
  if (!body) return kReplace;
  if (body == BinaryFunction::kAdd) return kAdd;
  if (body == BinaryFunction::kMultiply) return kMultiply;
  return body == BinaryFunction::kMaximum ? kMaximum : kMinimum;
}

/// An element that would land outside the operand is dropped.
Results hlo_scatter(Operator& op) {
  Builder& builder = op.builder();
  const auto& options = op.options<schema::HloScatterOptions>();
  support(op.input_count() == 3, "several tensors at once");
  const ops::Put::Function function = scatter_function(body_function(op, options.body_subgraph()));
  Value* x = op.encode(op.input(0));
  const Integers kept = other_axes(hlo_list(options.inserted_axes()), x->rank());
  const Integers window_axes = hlo_list(options.window_axes());
  require(kept.size() == window_axes.size(), "window axes {} do not fit shape {}",
          to_string(window_axes), to_string(x->shape()));
  Value* updates = op.encode(op.input(2));
  const Permutation order = batch_axes_first(window_axes, updates->rank());
  std::vector<WindowAxis> axes =
      deal_starts(op, hlo_list(options.indexed_axes()), options.index_axis());
  for (std::size_t i = 0; i < kept.size(); ++i) {
    axes[kept[i]].offsets =
        formats::range(builder, updates, ops::axis_sizes(updates)[window_axes[i]]);
  }
  const std::vector<Value*> indices = window_indices(builder, x, axes);
  return formats::put(builder, x, indices, builder.add(ops::Transpose{order}, {updates}),
                      {function, ops::Bounds::kSkip});
}

constexpr Rule kRules[] = {
    {"STABLEHLO_GATHER", hlo_gather},
    {"STABLEHLO_SCATTER", hlo_scatter},
};

}  // namespace

std::span<const Rule> hlo_indexing_rules() { return kRules; }

}  // namespace sanderling::tflite
