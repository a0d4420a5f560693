/// Operators that compute each element from the elements at the same place. On quantised tensors
/// they dequantise, compute in float32 and quantise into the node's result encoding.
#pragma once

#include <sanderling/tensor.h>

#include <cstdint>
#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Operands: x.
struct Unary {
  static constexpr std::string_view kName = "unary";
  enum class Function {
    kAbs,
    kCeil,
    kClamp,  ///< min(max(x, alpha), beta)
    kCos,
    kElu,  ///< alpha * (exp(x) - 1) below zero
    kErf,
    kExp,
    kFloor,
    kGelu,
    kGeluTanh,
    kHardSigmoid,  ///< alpha * x + beta, clamped to [0, 1]
    kHardSwish,
    kLeakyRelu,  ///< alpha * x below zero
    kLog,
    kNegate,
    kReciprocal,
    kRound,  ///< Ties go to even.
    kRsqrt,
    kSigmoid,
    kSin,
    kSqrt,
    kSwish,
    kTanh,
  };
  Function function;
  float alpha = 0;
  float beta = 0;

  std::string_view function_name() const;
  double apply(double x) const;
  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: a and b, of one type, which broadcast as in NumPy. Integers wrap around.
struct Binary {
  static constexpr std::string_view kName = "binary";
  enum class Function {
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,  ///< Integers round toward zero, and a zero divisor is an error.
    kMaximum,
    kMinimum,
    kPower,  ///< Not for integers.
    kPrelu,  ///< a * b where a is below zero, else a
  };
  Function function;

  std::string_view function_name() const;
  double apply(double a, double b) const;
  std::int64_t apply_to_integers(std::int64_t a, std::int64_t b) const;
  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x, not quantised. Floats become integers by truncating and saturating, and integers
/// narrow by wrapping around.
struct Cast {
  static constexpr std::string_view kName = "cast";
  DType to;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
