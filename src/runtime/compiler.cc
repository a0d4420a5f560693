#include "runtime/compiler.h"

#include <thread>

#include "backends/cpu/lower.h"
#include "passes/optimize.h"

namespace sanderling {

Compiler Compiler::for_reference() const {
  Compiler reference = *this;
  reference.optimize_ = false;
  return reference;
}

Program Compiler::compile(const Graph& imported, Packer& packer, const Stop& stop) const {
  const std::shared_ptr<Graph> graph = clone(imported);
  if (optimize_) passes::optimize(*graph, stop);
  const Lowering lower = [&](const Node& node) {
    return optimize_
               ? cpu::lower(node, {instruction_set_, stop, packer, save_memory_, allows_bfloat16_})
               : Step();
  };
  return sanderling::compile(graph, lower, stop);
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
