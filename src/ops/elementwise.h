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
    kAcos,
    kAcosh,
    kAsin,
    kAsinh,
    kAtan,
    kAtanh,
    kCbrt,
    kCeil,
    kCelu,   ///< alpha * (exp(x / alpha) - 1) below zero
    kClamp,  ///< min(max(x, alpha), beta)
    kCos,
    kCosh,
    kElu,  ///< alpha * (exp(x) - 1) below zero
    kErf,
    kExp,
    kExpm1,
    kFloor,
    kGelu,
    kGeluTanh,
    kHardSigmoid,  ///< alpha * x + beta, clamped to [0, 1]
    kHardSwish,
    kLeakyRelu,  ///< alpha * x below zero
    kLog,
    kLog1p,
    kMish,
    kNegate,
    kReciprocal,
    kRound,  ///< Ties go to even.
    kRsqrt,
    kShrink,  ///< x moved by beta toward zero where |x| is above alpha, else 0
    kSigmoid,
    kSign,
    kSin,
    kSinh,
    kSoftplus,
    kSoftsign,
    kSqrt,
    kSwish,
    kTan,
    kTanh,
    kThresholdedRelu,  ///< x above alpha, else 0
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
    kPower,  ///< Of integers, a negative power rounds toward zero.
    kPrelu,  ///< a * b where a is below zero, else a
    kFloorDivide,
    kModulo,     ///< The remainder with the sign of b.
    kRemainder,  ///< The remainder with the sign of a.
    kAtan2,
    kLogAddExp,   ///< log(exp(a) + exp(b))
    kBitwiseAnd,  ///< These three take booleans too, as do kMaximum and kMinimum.
    kBitwiseOr,
    kBitwiseXor,
    kShiftLeft,   ///< A negative shift, like one beyond the width, moves every bit out.
    kShiftRight,  ///< Signed integers keep their sign.
  };
  Function function;

  std::string_view function_name() const;
  double apply(double a, double b) const;
  /// Integers come and go as in Reader::integer().
  std::int64_t apply_to_integers(std::int64_t a, std::int64_t b, DType dtype = DType::kInt64) const;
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
