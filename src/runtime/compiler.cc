#include "runtime/compiler.h"

#include <thread>

#include "passes/optimize.h"

namespace sanderling {
namespace {

constexpr std::int64_t kWeightBytesAlwaysAllowed = 1 << 30;
// Weights of 2 bits grow 16 times as floats, and 4 times more by Winograd's transform.
constexpr std::int64_t kMostWeightGrowth = 128;

}  // namespace

Compiler::Compiler(const LoadOptions& options, kernels::InstructionSet instruction_set,
                   std::shared_ptr<const DeviceBackend> device, std::int64_t file_bytes)
    : cpu_{instruction_set, options.optimize, options.save_memory, options.precision == "bf16"},
      device_(std::move(device)),
      partitioning_{options.clustering, options.offload_small},
      most_weight_bytes_(kWeightBytesAlwaysAllowed + kMostWeightGrowth * file_bytes) {
  if (options.precision == "bf16") operand_type_ = DType::kBFloat16;
  if (options.precision == "f16") operand_type_ = DType::kFloat16;
}

Compiler Compiler::for_reference() const {
  Compiler reference = *this;
  reference.cpu_.optimize = false;
  reference.device_ = nullptr;
  return reference;
}

Compiler Compiler::for_parts() const {
  Compiler parts = *this;
  parts.partitioning_.offload_small = true;
  return parts;
}

Program Compiler::compile(const Graph& imported, Packer& packer, const Stop& stop) const {
  const std::shared_ptr<Graph> graph = clone(imported);
  passes::Refusal refusal;
  if (device_) refusal = [&](const Node& node) { return device_->refusal(node); };
  if (cpu_.optimize) passes::optimize(*graph, stop, refusal);
  packer.set_limit(most_weight_bytes_);
  return sanderling::compile(graph, {cpu::CpuBackend(cpu_), device_, partitioning_}, packer, stop);
}

std::unique_lock<std::mutex> Compiler::lock(const Stop& stop) const {
  constexpr std::chrono::microseconds kTimeBetweenChecks(100);
  std::unique_lock lock(*mutex_, std::defer_lock);
  while (!lock.try_lock()) {
    stop.check();
    std::this_thread::sleep_for(kTimeBetweenChecks);
  }
  return lock;
}

}  // namespace sanderling
