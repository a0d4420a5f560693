#include "backends/vulkan/vulkan_backend.h"

#include <algorithm>

#include "backends/vulkan/lower.h"
#include "backends/vulkan/stretch_run.h"

namespace sanderling::vulkan {
namespace {

/// Whether the node's sizes, and the lists that decide them, are the same in every run.
bool has_fixed_sizes(const Node& node) {
  const auto is_fixed = [](const Value* value) { return !value || all_constant(value->shape()); };
  return std::ranges::all_of(node.inputs, is_fixed) && is_fixed(node.output()) &&
         product(node.output()->shape()) != 0;
}

Task bind_kernel(const Limits& limits, const Kernel& kernel,
                 const std::vector<BufferRange>& weights, const StepShapes& shapes) {
  const auto work = std::make_shared<ShaderWork>();
  try {
    work->schedule = schedule_within(limits, kernel, shapes);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) throw;
    fail(ErrorCode::kLimitExceeded, "at these sizes the GPU cannot run it, since {}", error.what());
  }
  work->weights = weights;
  for (const int operand : kernel.operands) {
    if (!weights[operand].buffer) work->operands.push_back(operand);
  }
  Task task = {.device_work = work};
  for (const Dispatch& dispatch : work->schedule.dispatches)
    task.table_bytes += std::ssize(dispatch.table) * std::int64_t{sizeof(Word)};
  return task;
}

}  // namespace

VulkanBackend::VulkanBackend(std::shared_ptr<Pipelines> pipelines, const Options& options)
    : pipelines_(std::move(pipelines)),
      target_{device().limits(), options.allows_float16},
      store_pipelines_(options.store_pipelines) {
  if (options.stored_pipelines.size() > 0) pipelines_->restore(options.stored_pipelines.bytes);
}

std::string VulkanBackend::refusal(const Node& node) const {
  try {
    const Kernel kernel = choose_kernel(node, {target_.limits});
    if (!has_fixed_sizes(node)) return {};
    std::vector<const Fact*> inputs;
    for (const Value* input : node.inputs) inputs.push_back(input ? &input->fact : nullptr);
    schedule_within(target_.limits, kernel, {inputs, node.output()->fact, 1});
    return {};
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kUnsupported) throw;
    return error.what();
  }
}

Step VulkanBackend::lower(const Node& node, Packer& /*packer*/, const Stop& stop) const {
  Kernel kernel = choose_kernel(node, target_);
  Step step = {kernel.name};
  std::vector<BufferRange> weights(node.inputs.size());
  for (const int index : kernel.operands) {
    const Value& operand = *node.inputs[index];
    if (!operand.constant()) continue;
    const Kernel::Packing packing =
        index == 1 && kernel.packing ? *kernel.packing : pack_plainly(operand);
    const auto fill = [&](std::span<Word> words) { packing.fill(words, stop); };
    weights[index] = weights_.add(device(), packing.words, fill, stop);
    // Binding may want the elements of a small one.
    if (operand.constant()->size() > kSmallTensor) step.packed_inputs.push_back(index);
  }
  kernel.packing.reset();
  step.bind = [limits = target_.limits, kernel, weights](const StepShapes& shapes) {
    return bind_kernel(limits, kernel, weights, shapes);
  };
  return step;
}

Task VulkanBackend::join(Stretch stretch, const Stop& stop) const {
  const auto run =
      std::make_shared<StretchRun>(pipelines_, plan_stretch(std::move(stretch), *pipelines_, stop));
  const std::size_t compiled = pipelines_->count();
  if (store_pipelines_ && stored_count_.exchange(compiled) != compiled)
    store_pipelines_(pipelines_->save());
  return {.run = [run](std::int64_t, const StepMemory& memory) { run->run(memory); },
          .drives_device = true};
}

}  // namespace sanderling::vulkan
