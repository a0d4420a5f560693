#include "backends/vulkan/kernels/lowerings.h"
#include "backends/vulkan/kernels/walk.h"
#include "backends/vulkan/shaders/interface.h"
#include "graph/elements.h"
#include "ops/indexed.h"
#include "ops/indexing.h"

namespace sanderling::vulkan {
namespace {

Specialization copying(const Node& node, const Target& target) {
  return specialize(Shader::kCopy, target.limits.workgroup_size,
                    {words_per_element(node.output()->dtype()), false});
}

Kernel copy_of_view(const Node& node, const Target& target,
                    const std::function<ops::StridedView(const StepShapes&)>& view_of) {
  const auto schedule = [view_of, copy = copying(node, target)](const StepShapes& shapes) {
    const std::array views = {view_of(shapes)};
    return Schedule{{dispatch_walk(copy, {kResult, 0}, views, dense_view(views[0].shape))}};
  };
  return {std::string(node.op.name()), {0}, schedule};
}

}  // namespace

Integers list_operand(const StepShapes& shapes, int index) {
  const std::optional<Tensor>& data = shapes.inputs[index]->data;
  if (!data) refuse("its operand {} is computed in the run", index);
  return Reader(*data).integers();
}

Kernel lower_transpose(const Node& node, const Target& target) {
  return copy_of_view(node, target, [op = *node.op.as<ops::Transpose>()](const StepShapes& shapes) {
    return op.view(shapes.input(0));
  });
}

Kernel lower_slice(const Node& node, const Target& target) {
  return copy_of_view(node, target, [](const StepShapes& shapes) {
    const std::array lists = {list_operand(shapes, 1), list_operand(shapes, 2),
                              list_operand(shapes, 3), list_operand(shapes, 4)};
    return ops::Slice::view(shapes.input(0), lists);
  });
}

Kernel lower_expand(const Node& node, const Target& target) {
  return copy_of_view(node, target, [](const StepShapes& shapes) {
    return ops::Expand::view(shapes.input(0), shapes.output());
  });
}

Kernel lower_concat(const Node& node, const Target& target) {
  const int axis = node.op.as<ops::Concat>()->axis;
  const auto schedule = [axis, copy = copying(node, target)](const StepShapes& shapes) {
    Schedule copies;
    ops::StridedView part = dense_view(shapes.output());
    for (int operand = 0; operand < std::ssize(shapes.inputs); ++operand) {
      part.shape = shapes.input(operand);
      const std::array views = {dense_view(part.shape)};
      copies.dispatches.push_back(dispatch_walk(copy, {kResult, operand}, views, part));
      part.offset += part.shape[axis] * part.strides[axis];
    }
    return copies;
  };
  return {"concat", present_operands(node), schedule};
}

Kernel lower_gather(const Node& node, const Target& target) {
  const ops::Gather gather = *node.op.as<ops::Gather>();
  if (gather.bounds == ops::Bounds::kWrap) refuse("a gather that wraps around has no shader");
  const Specialization specialization = specialize(
      Shader::kGather, target.limits.workgroup_size,
      {words_per_element(node.input(1)->dtype()), gather.bounds == ops::Bounds::kCountBack});
  const auto schedule = [=](const StepShapes& shapes) {
    const ops::AxisSplit x(shapes.input(0), gather.axis);
    const std::int64_t words = words_per_element(shapes.result.type.dtype());
    const std::int64_t count = element_count(shapes.output()) * words;
    const glsl::GatherParameters parameters = {count, x.length, element_count(shapes.input(1)),
                                               x.inner * words};
    return Schedule{.dispatches = {dispatch_threads(specialization, {kResult, 0, 1, kFault},
                                                    to_words(parameters), count)},
                    .report_fault = [=](std::int64_t index) {
                      ops::resolve_index(index, x.length, gather.bounds);
                    }};
  };
  return {"gather", {0, 1}, schedule};
}

}  // namespace sanderling::vulkan
