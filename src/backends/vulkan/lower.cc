#include "backends/vulkan/lower.h"

#include <algorithm>

#include "backends/vulkan/kernels/lowerings.h"
#include "backends/vulkan/words.h"
#include "graph/elements.h"
#include "ops/attention.h"
#include "ops/conv.h"
#include "ops/elementwise.h"
#include "ops/logic.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/norm.h"
#include "ops/pool.h"
#include "ops/reduce.h"
#include "ops/resize.h"
#include "ops/softmax.h"

namespace sanderling::vulkan {
namespace {

struct ShaderLowering {
  std::string_view op;
  Kernel (*lower)(const Node& node, const Target& target);
};

constexpr auto kShaderLowerings = std::to_array<ShaderLowering>({
    {ops::Attention::kName, lower_attention},
    {ops::Binary::kName, lower_binary},
    {ops::Cast::kName, lower_cast},
    {ops::Compare::kName, lower_compare},
    {ops::Concat::kName, lower_concat},
    {ops::Conv::kName, lower_conv},
    {ops::Expand::kName, lower_expand},
    {ops::Gather::kName, lower_gather},
    {ops::MatMul::kName, lower_matmul},
    {ops::Norm::kName, lower_norm},
    {ops::Pad::kName, lower_pad},
    {ops::Pool::kName, lower_pool},
    {ops::Reduce::kName, lower_reduce},
    {ops::Resize::kName, lower_resize},
    {ops::Select::kName, lower_select},
    {ops::Slice::kName, lower_slice},
    {ops::Softmax::kName, lower_softmax},
    {ops::Transpose::kName, lower_transpose},
    {ops::Unary::kName, lower_unary},
});

bool device_holds(const Encoding& encoding) {
  constexpr std::array kTypes = {DType::kFloat32, DType::kInt32, DType::kInt64, DType::kBool};
  return !encoding.quantization && std::ranges::count(kTypes, encoding.dtype) > 0;
}

void require_held(const Value& value) {
  if (!value.type().is_ranked_tensor()) refuse("a GPU holds only tensors of known rank");
  if (value.type().is_quantized()) refuse("quantised operators have no shaders");
  if (!device_holds(value.encoding()))
    refuse("there are no shaders for {}", to_string(value.dtype()));
}

void require_fit(const Limits& limits, std::int64_t words) {
  const std::int64_t bytes = (words + 3) / 4 * 16;
  if (bytes <= limits.most_tensor_bytes) return;
  refuse("it needs a buffer of {} bytes, above the device's limit of {}", bytes,
         limits.most_tensor_bytes);
}

std::int64_t words_in(const Type& type) {
  return element_count(to_shape(type.shape)) * words_per_element(type.dtype());
}

}  // namespace

std::vector<int> present_operands(const Node& node) {
  std::vector<int> operands;
  for (int index = 0; index < std::ssize(node.inputs); ++index) {
    if (node.inputs[index]) operands.push_back(index);
  }
  return operands;
}

Kernel choose_kernel(const Node& node, const Target& target) {
  const auto* lowering = std::ranges::find(kShaderLowerings, node.op.name(), &ShaderLowering::op);
  if (lowering == kShaderLowerings.end()) refuse("{} has no shader", node.op.name());
  require_held(*node.input(0));
  require_held(*node.output());
  Kernel kernel = lowering->lower(node, target);
  const bool is_product = node.op.as<ops::Conv>() || node.op.as<ops::MatMul>();
  for (const int index : kernel.operands) {
    const Value& operand = *node.inputs[index];
    // A float product's narrow weights and bias are widened as they are uploaded.
    if (!is_product || !operand.constant()) require_held(operand);
    if (operand.constant()) require_fit(target.limits, words_in(operand.type()));
  }
  if (kernel.packing) require_fit(target.limits, kernel.packing->words);
  return kernel;
}

Schedule schedule_within(const Limits& limits, const Kernel& kernel, const StepShapes& shapes) {
  require_fit(limits, words_in(shapes.result.type));
  for (const int index : kernel.operands) require_fit(limits, words_in(shapes.inputs[index]->type));
  Schedule schedule = kernel.schedule(shapes);
  for (const std::int64_t words : schedule.workspace_words) require_fit(limits, words);
  for (const Dispatch& dispatch : schedule.dispatches)
    require_fit(limits, std::ssize(dispatch.table));
  return schedule;
}

Kernel::Packing pack_plainly(const Value& constant) {
  const auto fill = [&constant](std::span<std::uint32_t> words, const Stop& stop) {
    const Tensor& data = *constant.constant();
    if (device_holds(constant.encoding()))
      return to_device_words(data.dtype(), data.size(), data.bytes().data(), words.data(), stop);
    const Reader reader(data, constant.encoding().quantization.get());
    Poller poller(stop);
    for (std::int64_t i = 0; i < reader.size(); ++i, poller.poll())
      words[i] = std::bit_cast<std::uint32_t>(static_cast<float>(reader.real(i)));
  };
  return {words_in(constant.type()), fill};
}

}  // namespace sanderling::vulkan
