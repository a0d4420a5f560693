#include "backends/vulkan/shader.h"

#include "base/error.h"

namespace sanderling::vulkan {
namespace {

// The build compiles each shader to a list of words.
constexpr std::uint32_t kCopyCode[] = {
#include "backends/vulkan/shaders/copy.inc"
};
constexpr std::uint32_t kDepthwiseCode[] = {
#include "backends/vulkan/shaders/depthwise.inc"
};
constexpr std::uint32_t kElementwiseCode[] = {
#include "backends/vulkan/shaders/elementwise.inc"
};
constexpr std::uint32_t kGatherCode[] = {
#include "backends/vulkan/shaders/gather.inc"
};
constexpr std::uint32_t kLogicCode[] = {
#include "backends/vulkan/shaders/logic.inc"
};
constexpr std::uint32_t kNormCode[] = {
#include "backends/vulkan/shaders/norm.inc"
};
constexpr std::uint32_t kPoolCode[] = {
#include "backends/vulkan/shaders/pool.inc"
};
constexpr std::uint32_t kProductCode[] = {
#include "backends/vulkan/shaders/product.inc"
};
constexpr std::uint32_t kProductHalfCode[] = {
#include "backends/vulkan/shaders/product_half.inc"
};
constexpr std::uint32_t kReduceCode[] = {
#include "backends/vulkan/shaders/reduce.inc"
};
constexpr std::uint32_t kResampleCode[] = {
#include "backends/vulkan/shaders/resample.inc"
};
constexpr std::uint32_t kSoftmaxCode[] = {
#include "backends/vulkan/shaders/softmax.inc"
};
constexpr std::uint32_t kSumPartsCode[] = {
#include "backends/vulkan/shaders/sum_parts.inc"
};

}  // namespace

std::span<const std::uint32_t> spirv_of(Shader shader) {
  switch (shader) {
    case Shader::kCopy: return kCopyCode;
    case Shader::kDepthwise: return kDepthwiseCode;
    case Shader::kElementwise: return kElementwiseCode;
    case Shader::kGather: return kGatherCode;
    case Shader::kLogic: return kLogicCode;
    case Shader::kNorm: return kNormCode;
    case Shader::kPool: return kPoolCode;
    case Shader::kProduct: return kProductCode;
    case Shader::kProductHalf: return kProductHalfCode;
    case Shader::kReduce: return kReduceCode;
    case Shader::kResample: return kResampleCode;
    case Shader::kSoftmax: return kSoftmaxCode;
    case Shader::kSumParts: return kSumPartsCode;
  }
  fail(ErrorCode::kInternal, "shader {} has no code", static_cast<int>(shader));
}

}  // namespace sanderling::vulkan
