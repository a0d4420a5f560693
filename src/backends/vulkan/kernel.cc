#include "backends/vulkan/kernel.h"

#include "base/checked.h"

namespace sanderling::vulkan {

Specialization specialize(Shader shader, std::int64_t workgroup_size,
                          std::initializer_list<Constant> constants) {
  Specialization specialization = {shader, {static_cast<std::uint32_t>(workgroup_size)}};
  for (const Constant& constant : constants) specialization.constants.push_back(constant.bits);
  return specialization;
}

Dispatch dispatch_threads(Specialization specialization, std::vector<int> places,
                          std::vector<std::uint32_t> parameters, std::int64_t threads,
                          std::int64_t reads) {
  const std::int64_t size = specialization.constants[0];
  return {std::move(specialization), std::move(places), std::move(parameters),
          divide_up(threads, size), size * (reads + 1) * kWorkPerRead};
}

}  // namespace sanderling::vulkan
