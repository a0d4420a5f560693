#pragma once

#include "backends/backend.h"
#include "kernels/instruction_set.h"

namespace sanderling::cpu {

/// See LoadOptions.
struct Settings {
  kernels::InstructionSet set = kernels::InstructionSet::kNone;
  bool optimize = true;
  bool save_memory = false;
  bool allows_bfloat16 = false;
};

/// It refuses nothing, since a node with no tuned kernel runs on its reference.
class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(const Settings& settings) : settings_(settings) {}

  std::string name() const override { return "cpu"; }
  std::string refusal(const Node& /*node*/) const override { return {}; }
  Step lower(const Node& node, Packer& packer, const Stop& stop) const override;

 private:
  Settings settings_;
};

}  // namespace sanderling::cpu
