#pragma once

#include <sanderling/model.h>

#include <memory>
#include <mutex>

#include "backends/packer.h"
#include "kernels/instruction_set.h"
#include "runtime/program.h"

namespace sanderling {

/// Optimises and lowers a Model's graphs: at load, and later for those that must wait for a run.
class Compiler {
 public:
  Compiler(const LoadOptions& options, kernels::InstructionSet instruction_set)
      : optimize_(options.optimize),
        save_memory_(options.save_memory),
        allows_bfloat16_(options.precision == "bf16"),
        instruction_set_(instruction_set) {}

  kernels::InstructionSet instruction_set() const { return instruction_set_; }
  bool may_round_to_bfloat16() const { return optimize_ && allows_bfloat16_; }
  /// One for the reference operators. It takes turns with this one, so they may share graphs.
  Compiler for_reference() const;
  /// The imported graph must outlive the Program.
  Program compile(const Graph& imported, Packer& packer, const Stop& stop) const;
  /// Waits for the turn to import and compile after loading.
  std::unique_lock<std::mutex> lock(const Stop& stop) const;

 private:
  bool optimize_;
  bool save_memory_;
  bool allows_bfloat16_;
  kernels::InstructionSet instruction_set_;
  std::shared_ptr<std::mutex> mutex_ = std::make_shared<std::mutex>();
};

}  // namespace sanderling
