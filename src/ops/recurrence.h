#pragma once

#include <limits>
#include <string_view>
#include <vector>

#include "graph/dim.h"
#include "graph/op.h"

namespace sanderling::ops {

/// The part of a recurrent layer that must go step by step, in one direction. The product of the
/// layer's input and its weights is a MatMul before it.
///
/// A cell has `gate_count()` gates of `units` elements each, and a state of `width` elements, which
/// is `units` unless it is projected. Gives the state after each step, the last state and, for an
/// LSTM, the last memory.
struct Recurrence {
  static constexpr std::string_view kName = "recurrence";

  /// All after the first two are optional. All are float32, but for the lengths and as
  /// RecurrentWeights allows.
  enum Operand {
    kGates,           ///< [steps, batch, gates * units]: the input's share of each gate.
    kWeights,         ///< [gates * units, width]
    kBias,            ///< [gates * units], added to the product of the state and the weights.
    kState,           ///< [batch, width]; zeros by default.
    kLengths,         ///< [batch], int32. Later steps give zeros, as does a length of 0 throughout.
    kMemory,          ///< [batch, units]; zeros by default. This and the rest are for an LSTM.
    kPeepholes,       ///< [(gates - 1) * units]
    kNormScales,      ///< [gates * units]. Each gate is normalised, scaled and then shifted.
    kNormShifts,      ///< [gates * units]
    kProjection,      ///< [width, units]
    kProjectionBias,  ///< [width]
    kOperandCount,
  };

  enum class Cell {
    kPlain,              ///< Gates: candidate.
    kGru,                ///< Gates: update, reset, candidate. The reset scales the state.
    kGruResetAfter,      ///< The same, but the reset scales the product with the state.
    kLstm,               ///< Gates: input, output, forget, candidate.
    kLstmWithoutForget,  ///< The same, but 1 - input takes the forget gate's place.
    kLstmWithoutInput,   ///< Gates: output, forget, candidate. The input gate is 1 - forget.
  };

  struct Activation {
    enum class Function {
      kAffine,  ///< alpha * x + beta
      kClamp,   ///< To [alpha, beta].
      kElu,
      kHardSigmoid,
      kLeakyRelu,
      kScaledTanh,  ///< alpha * tanh(beta * x)
      kSigmoid,
      kSoftplus,
      kSoftsign,
      kTanh,
      kThresholdedRelu,
    };
    Function function;
    float alpha = 0;
    float beta = 0;

    float apply(float x) const;
  };

  static constexpr float kNoLimit = std::numeric_limits<float>::infinity();

  Cell cell;
  bool reverse = false;
  bool batch_first = false;  ///< Swaps the first two axes of the gates and of the first output.
  Activation gate_activation = {Activation::Function::kSigmoid};
  Activation candidate_activation = {Activation::Function::kTanh};
  Activation memory_activation = {Activation::Function::kTanh};
  /// Bounds on magnitudes: of each gate before its activation, the memory, and a projected state.
  float gate_limit = kNoLimit;
  float memory_limit = kNoLimit;
  float projection_limit = kNoLimit;
  bool asymmetric = false;  ///< See RecurrentWeights.

  bool is_lstm() const { return cell >= Cell::kLstm; }
  int gate_count() const;
  /// Checks the shapes of the operands, but not their types, and gives those of the outputs.
  std::vector<Dims> output_shapes(const InferContext& context) const;
  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
