#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "backends/step.h"
#include "graph/graph.h"
#include "kernels/elementwise.h"
#include "ops/epilogue.h"

namespace sanderling::cpu {

/// A product's epilogue, split into what its kernel does in registers and what is done to each tile
/// while it is still in the cache.
class TileEpilogue {
 public:
  /// Null unless the input, the product and every step are all float32, or all uint8. A kernel that
  /// adds may also keep the sums of uint8 inputs.
  static std::optional<TileEpilogue> of(const Node& node, const ops::Epilogue& steps,
                                        kernels::InstructionSet set, bool kernel_adds);

  const kernels::OutputRange& range() const { return range_; }
  /// What the kernel should add from element `offset` on, or null.
  const float* residual(const StepMemory& memory, std::int64_t offset) const {
    return residual_ < 0 ? nullptr : memory.input<float>(residual_) + offset;
  }
  /// Finishes the block of the output that starts at element `offset`.
  void finish(const StepMemory& memory, std::int64_t offset, kernels::Extent extent,
              std::int64_t stride) const;
  /// Whether it adds any, which must then be laid out like the output.
  bool has_operands() const { return added_ >= 0; }
  /// The last of those.
  const std::byte* added(const StepMemory& memory) const { return memory.inputs[added_]; }
  /// For a kernel's name, such as "+add+clamp".
  const std::string& name() const { return name_; }

 private:
  /// `block` is in the output, and starts `byte_offset` into it.
  using Stage = std::function<void(const kernels::MapCall& block, const StepMemory& memory,
                                   std::int64_t byte_offset)>;
  using Steps = std::span<const ops::EpilogueStep>;

  explicit TileEpilogue(kernels::InstructionSet set) : set_(set) {}
  void plan_floats(Steps steps, bool kernel_adds);
  void plan_bytes(const Node& node, Encoding encoding, Steps steps);
  void add_unary(const ops::Unary& unary);
  void add_sum(kernels::BinaryKernel add, int input, const kernels::BinaryCall& codings);
  void add_table(const kernels::ByteTable& table);

  kernels::InstructionSet set_;
  std::int64_t element_size_ = 1;
  kernels::OutputRange range_;
  int residual_ = -1;
  int added_ = -1;
  std::vector<Stage> stages_;
  std::string name_;
};

}  // namespace sanderling::cpu
