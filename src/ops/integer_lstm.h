#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "ops/fixed_point.h"
#include "ops/recurrence.h"

namespace sanderling::ops {

/// A Recurrence in TFLite's integer arithmetic: an 8-bit state, and 16-bit gates and memory.
///
/// Its operands are the same, but plain integers: int32 for the input's sums and the biases, int8
/// for the matrices and the state, and int16 for the rest. The state and the memory are required,
/// and it takes no kBias or kLengths.
struct IntegerLstm {
  static constexpr std::string_view kName = "integer_lstm";

  /// What takes each share of a gate to the gate's own scale.
  struct Gate {
    fixed_point::Multiplier input;
    fixed_point::Multiplier state;
    fixed_point::Multiplier peephole;
    fixed_point::Multiplier norm;     ///< From there to the activation's scale of 2^-12.
    std::int64_t least_variance = 1;  ///< Stands in for a variance that rounds to zero.
  };

  Recurrence layout;  ///< Only its cell and `batch_first` count.
  std::array<Gate, 4> gates = {};
  int memory_fraction_bits = 12;
  std::int64_t memory_limit = 0;  ///< In steps; 0 for none.
  /// From the product of the output gate and the activated memory to 8 bits.
  fixed_point::Multiplier hidden = {};
  std::int64_t hidden_zero_point = 0;
  fixed_point::Multiplier projection = {};
  std::int64_t projection_limit = 0;  ///< On the stored integers; 0 for none.
  std::int64_t state_zero_point = 0;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
