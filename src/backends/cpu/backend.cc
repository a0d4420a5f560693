#include "backends/cpu/backend.h"

#include "backends/cpu/lower.h"

namespace sanderling::cpu {

Step CpuBackend::lower(const Node& node, Packer& packer, const Stop& stop) const {
  if (!settings_.optimize) return {};
  return cpu::lower(
      node, {settings_.set, stop, packer, settings_.save_memory, settings_.allows_bfloat16});
}

}  // namespace sanderling::cpu
