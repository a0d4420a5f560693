#include "runtime/variants.h"

#include <algorithm>

#include "base/error.h"
#include "base/float_mode.h"
#include "base/memory_budget.h"
#include "ops/control_flow.h"
#include "runtime/compiler.h"

namespace sanderling {
namespace {

bool same_elements(const Tensor& a, const Tensor& b) {
  if (a.dtype() != DType::kString) return std::ranges::equal(a.bytes(), b.bytes());
  return std::ranges::equal(a.values<std::string>(), b.values<std::string>());
}

}  // namespace

Type real_type(const Value& value, const Tensor& tensor) {
  if (value.type().kind != ValueKind::kTensor) return value.type();
  const bool is_as_claimed = tensor.dtype() == value.dtype();
  return {is_as_claimed ? value.encoding() : Encoding{tensor.dtype()}, to_dims(tensor.shape())};
}

bool Variant::suits(std::span<const Tensor> inputs) const {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!conforms(inputs[i], imported->inputs[i]->type())) return false;
    if (i < revealed.size() && revealed[i] && !same_elements(*revealed[i], inputs[i])) return false;
  }
  return true;
}

std::shared_ptr<const Variant> Variants::find(std::span<const Tensor> inputs,
                                              const Compiler& compiler,
                                              const std::function<Variant()>& import,
                                              const Stop& stop) {
  const auto lock = compiler.lock(stop);
  const auto found =
      std::ranges::find_if(variants_, [&](const auto& variant) { return variant->suits(inputs); });
  if (found != variants_.end()) {
    variants_.splice(variants_.begin(), variants_, found);
    return variants_.front();
  }
  // As at load: what is made here belongs to the Model.
  const ScopedBudget no_budget(nullptr);
  const ScopedFloatMode mode(/*flush_subnormals=*/false);
  const auto variant = std::make_shared<Variant>(import());
  Packer packer;
  variant->program = compiler.compile(*variant->imported, packer, stop);
  variants_.push_front(variant);
  if (variants_.size() > kMaxVariants) variants_.pop_back();
  return variant;
}

Variant import_deferred(const Node& node, std::span<const Tensor> operands, const Stop& stop) {
  const ops::Deferred& deferred = *node.op.as<ops::Deferred>();
  Variant variant;
  std::vector<Fact> facts;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    Fact& fact = facts.emplace_back(Fact{real_type(*node.inputs[i], operands[i])});
    if (deferred.revealed[i]) fact.data = copy_of(operands[i], stop);
    variant.revealed.push_back(fact.data);
  }
  variant.imported = deferred.build(facts, stop);
  const auto kind = [](const Value* value) { return value->type().kind; };
  if (!std::ranges::equal(variant.imported->outputs, node.outputs, {}, kind, kind)) {
    fail(ErrorCode::kInvalidModel, "its outputs are not of the kinds that the file declares");
  }
  return variant;
}

}  // namespace sanderling
