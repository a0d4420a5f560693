/// The operands of a recurrence as plain arrays, since it reads them at every step.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {

/// Memory for the lists of one run. It lies on the stack, unless the cell is very wide.
class CellMemory {
 public:
  std::pmr::memory_resource* resource() { return &resource_; }

 private:
  std::array<std::byte, 1 << 15> room_;
  std::pmr::monotonic_buffer_resource resource_{room_.data(), room_.size()};
};

/// An operand, copied if its elements are not aligned.
class AlignedOperand {
 public:
  /// One that is left out, and must not be read.
  AlignedOperand() = default;
  AlignedOperand(const EvalContext& context, int operand);

  template <typename T>
  std::span<const T> values() const {
    return (copy_ ? *copy_ : *original_).values<T>();
  }

 private:
  const Tensor* original_ = nullptr;
  std::optional<Tensor> copy_;
};

/// A matrix that multiplies vectors. It is float32, or int8 with one scale or one for each row and
/// no zero point. An int8 matrix rounds each vector to 8 bits over the vector's own range first, as
/// TFLite does: around zero or, if `asymmetric`, from its least element to its greatest.
class RecurrentWeights {
 public:
  static void check(const InferContext& context, int operand);
  RecurrentWeights(EvalContext& context, int operand, bool asymmetric, CellMemory& memory);

  /// Adds the product of x and the rows from `first_row` on to `sums`.
  void accumulate(std::span<const float> x, std::int64_t first_row, std::span<float> sums);

 private:
  /// Fills `steps_`, and gives the size of a step.
  float round_to_steps(std::span<const float> x);

  EvalContext& context_;
  const AlignedOperand matrix_;
  const Quantization* quantization_;
  const bool asymmetric_;
  std::pmr::vector<std::int16_t> steps_;
};

}  // namespace sanderling::ops
