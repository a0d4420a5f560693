// The operators that only rearrange elements, each as a list of strided copies.
#include "ops/movement.h"

#include <algorithm>

#include "backends/cpu/copy_task.h"
#include "backends/cpu/encodings.h"
#include "backends/cpu/grid.h"
#include "backends/cpu/lowerings.h"
#include "base/limits.h"
#include "graph/elements.h"
#include "kernels/copy.h"
#include "ops/resize.h"

namespace sanderling::cpu {
namespace {

/// None leaves the shapes to the reference.
using Copies = std::vector<Copy>;

Step copy_step(const Node& node, const Target& target,
               std::function<Copies(const StepShapes& shapes)> list_copies) {
  const Encoding& encoding = node.output()->encoding();
  if (encoding.dtype == DType::kString || node.output()->type().kind != ValueKind::kTensor ||
      !kernels::copy_kernels(target.set).gather(element_size(encoding.dtype))) {
    return {};
  }
  const auto bind =
      [zero = real_zero(encoding.is_per_tensor() ? encoding : Encoding{encoding.dtype}),
       set = target.set,
       list_copies = std::move(list_copies)](const StepShapes& shapes) -> std::optional<Task> {
    const Copies copies = list_copies(shapes);
    if (copies.empty()) return std::nullopt;
    return copy_task(copies, zero, set, shapes);
  };
  return {std::string(node.op.name()), bind};
}

Copies whole_output(const ops::StridedView& view) { return {{0, view, strides_of(view.shape)}}; }

/// For each axis, a slab of padding before and one after, across what the outer axes' slabs leave.
Copies pad_copies(const StepShapes& shapes) {
  if (!shapes.inputs[1]->data) return {};
  const Integers pads = Reader(*shapes.inputs[1]->data).integers();
  if (std::ranges::any_of(pads, [](std::int64_t pad) { return pad < 0; })) return {};
  const bool has_value = shapes.inputs.size() > 2 && shapes.inputs[2];
  const Shape input = shapes.input(0);
  Shape left = shapes.output();
  const Integers strides = strides_of(left);
  std::int64_t offset = 0;
  Copies copies;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    const auto fill = [&](std::int64_t first, std::int64_t count) {
      left[axis] = count;
      copies.push_back({has_value ? 2 : Copy::kFiller,
                        {left, Integers(left.size())},
                        strides,
                        offset + first * strides[axis]});
    };
    fill(0, pads[axis]);
    fill(pads[axis] + input[axis], pads[input.size() + axis]);
    left[axis] = input[axis];
    offset += pads[axis] * strides[axis];
  }
  copies.push_back({0, {input, strides_of(input)}, strides, offset});
  return copies;
}

/// Covers edges and mirrors that are no longer than what they copy. Along each axis a copy takes
/// the padding before, the input, or the padding after.
Copies mirror_copies(ops::Pad::Mode mode, const StepShapes& shapes) {
  using enum ops::Pad::Mode;
  constexpr std::size_t kMostCopies = 81;
  if (!shapes.inputs[1]->data || (mode != kEdge && mode != kReflect && mode != kSymmetric))
    return {};
  const Integers pads = Reader(*shapes.inputs[1]->data).integers();
  const Shape input = shapes.input(0);
  const std::int64_t skipped = mode == kReflect ? 1 : 0;
  Copies copies = {{0, {input, strides_of(input)}, strides_of(shapes.output())}};
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    const std::int64_t size = input[axis];
    const std::int64_t before = pads[axis];
    const std::int64_t after = pads[input.size() + axis];
    if (std::min(before, after) < 0 || copies.size() > kMostCopies) return {};
    if (mode != kEdge && std::max(before, after) > size - skipped) return {};
    Copies parts;
    const auto add = [&](Range places, std::int64_t source, std::int64_t step) {
      for (Copy copy : places.count > 0 ? copies : Copies()) {
        copy.from.shape[axis] = places.count;
        copy.from.offset += source * copy.from.strides[axis];
        copy.from.strides[axis] *= step;
        copy.output_offset += places.first * copy.output_strides[axis];
        parts.push_back(std::move(copy));
      }
    };
    const std::int64_t step = mode == kEdge ? 0 : -1;
    add({0, before}, mode == kEdge ? 0 : before - 1 + skipped, step);
    add({before, size}, 0, 1);
    add({before + size, after}, size - 1 - skipped, step);
    copies = std::move(parts);
  }
  return copies;
}

/// Covers resizing that repeats each element a whole number of times along each axis.
Copies repeat_copies(const ops::Resize& op, const StepShapes& shapes) {
  constexpr std::int64_t kLongestChecked = 1 << 16;
  const Shape input = shapes.input(0);
  const Shape output = shapes.output();
  const Integers strides = strides_of(input);
  if (!shapes.inputs[1] && !shapes.inputs[2]->data) return {};
  ops::StridedView view;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    std::optional<float> scale;
    if (!shapes.inputs[1])
      scale = load_unaligned<float>(shapes.inputs[2]->data->bytes().data(), axis);
    if (output[axis] % input[axis] != 0 || output[axis] > kLongestChecked) return {};
    const std::int64_t repeats = output[axis] / input[axis];
    for (std::int64_t i = 0; i < output[axis]; ++i) {
      if (op.tap(i, input[axis], output[axis], scale).first != i / repeats) return {};
    }
    for (const auto& [size, stride] : {std::pair(input[axis], strides[axis]), {repeats, 0}}) {
      if (size == 1) continue;
      view.shape.push_back(size);
      view.strides.push_back(stride);
    }
  }
  return std::ssize(view.shape) <= kMaxRank ? whole_output(view) : Copies();
}

}  // namespace

Step lower_transpose(const Node& node, const Target& target) {
  return copy_step(node, target, [op = *node.op.as<ops::Transpose>()](const StepShapes& shapes) {
    return whole_output(op.view(shapes.input(0)));
  });
}

Step lower_expand(const Node& node, const Target& target) {
  return copy_step(node, target, [](const StepShapes& shapes) {
    return whole_output(ops::Expand::view(shapes.input(0), shapes.output()));
  });
}

Step lower_slice(const Node& node, const Target& target) {
  return copy_step(node, target, [](const StepShapes& shapes) {
    std::array<Integers, 4> lists;
    for (std::size_t i = 0; i < lists.size(); ++i) {
      const std::optional<Tensor>& list = shapes.inputs[i + 1]->data;
      if (!list) return Copies();
      lists[i] = Reader(*list).integers();
    }
    return whole_output(ops::Slice::view(shapes.input(0), lists));
  });
}

Step lower_concat(const Node& node, const Target& target) {
  return copy_step(
      node, target, [axis = node.op.as<ops::Concat>()->axis](const StepShapes& shapes) {
        const Integers strides = strides_of(shapes.output());
        Copies copies;
        std::int64_t position = 0;
        for (int operand = 0; operand < std::ssize(shapes.inputs); ++operand) {
          const Shape part = shapes.input(operand);
          copies.push_back({operand, {part, strides_of(part)}, strides, position * strides[axis]});
          position += part[axis];
        }
        return copies;
      });
}

Step lower_pad(const Node& node, const Target& target) {
  const ops::Pad::Mode mode = node.op.as<ops::Pad>()->mode;
  if (mode == ops::Pad::Mode::kConstant) return copy_step(node, target, pad_copies);
  return copy_step(node, target,
                   [mode](const StepShapes& shapes) { return mirror_copies(mode, shapes); });
}

Step lower_repeating_resize(const Node& node, const Target& target) {
  const ops::Resize op = *node.op.as<ops::Resize>();
  if (op.mode != ops::Resize::Mode::kNearest) return {};
  return copy_step(node, target,
                   [op](const StepShapes& shapes) { return repeat_copies(op, shapes); });
}

}  // namespace sanderling::cpu
