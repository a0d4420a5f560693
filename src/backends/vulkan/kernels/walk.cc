#include "backends/vulkan/kernels/walk.h"

#include <algorithm>

#include "backends/vulkan/shaders/interface.h"
#include "ops/indexing.h"

namespace sanderling::vulkan {
namespace {

struct WalkAxis {
  std::int64_t size = 1;
  std::array<std::int64_t, 4> strides = {};

  bool continues_into(const WalkAxis& outer) const {
    return std::ranges::equal(strides, outer.strides, {},
                              [this](std::int64_t stride) { return stride * size; });
  }
};

/// From the last axis to the first, with as few axes as say the same.
std::vector<WalkAxis> merge_axes(std::span<const ops::StridedView> operands,
                                 const ops::StridedView& output) {
  std::vector<WalkAxis> axes;
  for (std::size_t index = output.shape.size(); index-- > 0;) {
    WalkAxis axis = {output.shape[index]};
    if (axis.size == 1) continue;
    for (std::size_t i = 0; i < operands.size(); ++i) axis.strides[i] = operands[i].strides[index];
    axis.strides.back() = output.strides[index];
    if (!axes.empty() && axes.back().continues_into(axis)) {
      axes.back().size *= axis.size;
    } else {
      axes.push_back(axis);
    }
  }
  if (axes.empty()) axes.emplace_back();
  return axes;
}

}  // namespace

Dispatch dispatch_walk(Specialization specialization, std::vector<int> places,
                       std::span<const ops::StridedView> operands, const ops::StridedView& output) {
  const std::vector<WalkAxis> axes = merge_axes(operands, output);
  const std::int64_t count = element_count(output.shape);
  Dispatch dispatch = dispatch_threads(std::move(specialization), std::move(places),
                                       to_words(glsl::WalkParameters{count, std::ssize(axes)}),
                                       count, std::ssize(operands));
  Integers table = {0, 0, 0, output.offset};
  std::ranges::transform(operands, table.begin(), &ops::StridedView::offset);
  for (const WalkAxis& axis : axes) {
    table.push_back(axis.size);
    table.insert(table.end(), axis.strides.begin(), axis.strides.end());
  }
  dispatch.table.assign(table.begin(), table.end());
  return dispatch;
}

ops::StridedView dense_view(const Shape& shape) { return {shape, strides_of(shape)}; }

Schedule schedule_broadcast(Specialization specialization, const std::vector<int>& operands,
                            const StepShapes& shapes) {
  const Shape output = shapes.output();
  std::vector<int> places = {kResult};
  std::vector<ops::StridedView> views;
  for (const int operand : operands) {
    places.push_back(operand);
    views.push_back({output, ops::broadcast_strides(shapes.input(operand), output.size())});
  }
  return {{dispatch_walk(std::move(specialization), std::move(places), views, dense_view(output))}};
}

}  // namespace sanderling::vulkan
