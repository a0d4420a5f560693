#pragma once

#include <compare>
#include <cstdint>
#include <span>
#include <vector>

namespace sanderling::vulkan {

/// Each is shaders/<its name>.comp.
enum class Shader {
  kCopy,
  kDepthwise,
  kElementwise,
  kGather,
  kLogic,
  kNorm,
  kPool,
  kProduct,
  kProductHalf,
  kReduce,
  kResample,
  kSoftmax,
  kSumParts
};

std::span<const std::uint32_t> spirv_of(Shader shader);

/// What a driver compiles: a shader, with its specialisation constants by their ids.
struct Specialization {
  Shader shader;
  std::vector<std::uint32_t> constants;

  auto operator<=>(const Specialization&) const = default;
};

}  // namespace sanderling::vulkan
