#include "backends/vulkan/kernels/functions.h"
#include "backends/vulkan/kernels/lowerings.h"
#include "backends/vulkan/kernels/walk.h"
#include "backends/vulkan/shaders/interface.h"
#include "ops/logic.h"

namespace sanderling::vulkan {
namespace {

int type_code(const Value& value) {
  switch (value.dtype()) {
    case DType::kFloat32: return glsl::kFloat32;
    case DType::kInt32: return glsl::kInt32;
    case DType::kInt64: return glsl::kInt64;
    default: return glsl::kBool;
  }
}

int relation_code(ops::Compare::Relation relation) {
  using Relation = ops::Compare::Relation;
  switch (relation) {
    case Relation::kEqual: return glsl::kEqual;
    case Relation::kNotEqual: return glsl::kNotEqual;
    case Relation::kLess: return glsl::kLess;
    case Relation::kLessOrEqual: return glsl::kLessOrEqual;
    case Relation::kGreater: return glsl::kGreater;
    default: return glsl::kGreaterOrEqual;
  }
}

Kernel broadcasting(std::string_view name, const std::vector<int>& operands,
                    const Specialization& specialization) {
  return {std::string(name), operands, [=](const StepShapes& shapes) {
            return schedule_broadcast(specialization, operands, shapes);
          }};
}

Kernel logic(std::string_view name, int function, const Node& node, const Target& target) {
  return broadcasting(name, present_operands(node),
                      specialize(Shader::kLogic, target.limits.workgroup_size,
                                 {function, type_code(*node.input(0)), type_code(*node.output())}));
}

}  // namespace

Kernel lower_unary(const Node& node, const Target& target) {
  const ops::Unary& unary = *node.op.as<ops::Unary>();
  if (node.output()->dtype() != DType::kFloat32)
    refuse("{} has no shader for integers", unary.function_name());
  return broadcasting(fmt::format("{}_f32", unary.function_name()), {0},
                      specialize(Shader::kElementwise, target.limits.workgroup_size,
                                 {code_of(unary), unary.alpha, unary.beta}));
}

Kernel lower_binary(const Node& node, const Target& target) {
  const ops::Binary& binary = *node.op.as<ops::Binary>();
  const DType dtype = node.output()->dtype();
  const int function = code_of(binary, dtype);
  if (dtype != DType::kFloat32) return logic(binary.function_name(), function, node, target);
  return broadcasting(fmt::format("{}_f32", binary.function_name()), {0, 1},
                      specialize(Shader::kElementwise, target.limits.workgroup_size, {function}));
}

Kernel lower_compare(const Node& node, const Target& target) {
  return logic("compare", relation_code(node.op.as<ops::Compare>()->relation), node, target);
}

Kernel lower_cast(const Node& node, const Target& target) {
  const DType to = node.output()->dtype();
  if (node.input(0)->dtype() == DType::kFloat32 && to != DType::kBool)
    refuse("a cast from float32 to {} has no shader", to_string(to));
  return logic("cast", glsl::kIdentity, node, target);
}

Kernel lower_select(const Node& node, const Target& target) {
  return broadcasting("select", {1, 2, 0},
                      specialize(Shader::kCopy, target.limits.workgroup_size,
                                 {words_per_element(node.output()->dtype()), true}));
}

}  // namespace sanderling::vulkan
