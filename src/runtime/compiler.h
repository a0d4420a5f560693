#pragma once

#include <sanderling/model.h>

#include <memory>
#include <mutex>

#include "backends/cpu/backend.h"
#include "backends/packer.h"
#include "kernels/instruction_set.h"
#include "runtime/program.h"

namespace sanderling {

/// Optimises and lowers a Model's graphs: at load, and later for those that must wait for a run.
class Compiler {
 public:
  /// `device` is null for the CPU alone. `file_bytes`, the size of the model's files, bounds what
  /// its weights may grow to.
  Compiler(const LoadOptions& options, kernels::InstructionSet instruction_set,
           std::shared_ptr<const DeviceBackend> device, std::int64_t file_bytes);

  kernels::InstructionSet instruction_set() const { return cpu_.set; }
  /// The type that products may round their operands to.
  DType operand_type() const { return cpu_.optimize ? operand_type_ : DType::kFloat32; }
  /// One for the reference operators. It takes turns with this one, so they may share graphs.
  Compiler for_reference() const;
  /// One for a part of a graph that runs by itself. However small the part is, it goes to the
  /// device, so that it shows that device's arithmetic.
  Compiler for_parts() const;
  /// The imported graph must outlive the Program.
  Program compile(const Graph& imported, Packer& packer, const Stop& stop) const;
  /// Waits for the turn to import and compile after loading.
  std::unique_lock<std::mutex> lock(const Stop& stop) const;

 private:
  cpu::Settings cpu_;
  DType operand_type_ = DType::kFloat32;
  std::shared_ptr<const DeviceBackend> device_;
  passes::PartitionOptions partitioning_;
  std::int64_t most_weight_bytes_;
  std::shared_ptr<std::mutex> mutex_ = std::make_shared<std::mutex>();
};

}  // namespace sanderling
