#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/contents.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

using enum Binary::Function;

double floored_remainder(double a, double b) {
  const double remainder = std::fmod(a, b);
  if (remainder == 0) return std::copysign(0.0, b);
  return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

double log_add_exp(double a, double b) {
  if (a == b && std::isinf(a)) return a;
  return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

[[noreturn]] void reject_zero_divisor() {
  fail(ErrorCode::kInvalidArgument, "an integer is divided by zero");
}

/// The four divisions. The one quotient that overflows wraps around.
template <typename Integer>
std::uint64_t divide_integers(Binary::Function function, Integer a, Integer b) {
  if (b == 0) reject_zero_divisor();
  const bool gives_quotient = function == kDivide || function == kFloorDivide;
  if (std::cmp_equal(b, -1)) return gives_quotient ? -static_cast<std::uint64_t>(a) : 0;
  const Integer remainder = a % b;
  const bool steps_down = (function == kFloorDivide || function == kModulo) && remainder != 0 &&
                          std::cmp_less(remainder, 0) != std::cmp_less(b, 0);
  if (gives_quotient) return a / b - (steps_down ? 1 : 0);
  return remainder + (steps_down ? b : 0);
}

template <typename Integer>
std::uint64_t integer_power(Integer base, Integer exponent) {
  if (std::cmp_less(exponent, 0)) {
    if (base == 0) reject_zero_divisor();
    if (base != 1 && !std::cmp_equal(base, -1)) return 0;
  }
  std::uint64_t power = 1;
  std::uint64_t square = base;
  for (std::uint64_t bits = exponent; bits != 0; bits >>= 1, square *= square) {
    if ((bits & 1) != 0) power *= square;
  }
  return power;
}

/// Narrower types come widened, and keep the low bits of the result.
template <typename Integer>
std::uint64_t apply_wrapping(Binary::Function function, Integer a, Integer b) {
  const std::uint64_t left = a;
  const std::uint64_t right = b;
  switch (function) {
    case kAdd: return left + right;
    case kSubtract: return left - right;
    case kMultiply: return left * right;
    case kDivide:
    case kFloorDivide:
    case kModulo:
    case kRemainder: return divide_integers(function, a, b);
    case kMaximum: return std::max(a, b);
    case kMinimum: return std::min(a, b);
    case kPower: return integer_power(a, b);
    case kPrelu: return std::cmp_less(a, 0) ? left * right : left;
    case kBitwiseAnd: return left & right;
    case kBitwiseOr: return left | right;
    case kBitwiseXor: return left ^ right;
    case kShiftLeft: return right < 64 ? left << right : 0;
    case kShiftRight: return right < 64 ? a >> right : a >> 63 >> 1;
    case kAtan2:
    case kLogAddExp: break;
  }
  fail(ErrorCode::kInternal, "a function of real numbers is applied to integers");
}

bool is_defined_for(Binary::Function function, const Type& type) {
  const bool is_bitwise =
      function == kBitwiseAnd || function == kBitwiseOr || function == kBitwiseXor;
  if (is_float(type.dtype()) || type.is_quantized()) {
    return !is_bitwise && function != kShiftLeft && function != kShiftRight;
  }
  if (is_integer(type.dtype())) return function != kAtan2 && function != kLogAddExp;
  return type.dtype() == DType::kBool &&
         (is_bitwise || function == kMaximum || function == kMinimum);
}

Dim apply_to_sizes(const Binary& op, const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return op.apply_to_integers(a.value(), b.value());
  if (is_sentinel(a) || is_sentinel(b)) return Dim::unknown();
  const bool divides_sizes = a.is_non_negative() && b.is_non_negative() && b != 0;
  switch (op.function) {
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kMultiply: return a * b;
    case kMaximum: return maximum(a, b);
    case kMinimum: return minimum(a, b);
    case kDivide:
    case kFloorDivide: return divides_sizes ? floor_divide(a, b) : Dim::unknown();
    case kModulo:
    case kRemainder: return divides_sizes ? a - floor_divide(a, b) * b : Dim::unknown();
    default: return Dim::unknown();
  }
}

std::optional<Dims> infer_contents(const Binary& op, const InferContext& context,
                                   const Dims& shape) {
  std::optional<Dims> contents = broadcast_contents(context.fact(0), shape);
  const std::optional<Dims> others = broadcast_contents(context.fact(1), shape);
  if (!contents || !others) return std::nullopt;
  for (std::size_t i = 0; i < contents->size(); ++i) {
    (*contents)[i] = apply_to_sizes(op, (*contents)[i], (*others)[i]);
  }
  return contents;
}

}  // namespace

std::string_view Binary::function_name() const {
  switch (function) {
    case kAdd: return "add";
    case kSubtract: return "subtract";
    case kMultiply: return "multiply";
    case kDivide: return "divide";
    case kMaximum: return "maximum";
    case kMinimum: return "minimum";
    case kPower: return "power";
    case kPrelu: return "prelu";
    case kFloorDivide: return "floor_divide";
    case kModulo: return "modulo";
    case kRemainder: return "remainder";
    case kAtan2: return "atan2";
    case kLogAddExp: return "log_add_exp";
    case kBitwiseAnd: return "bitwise_and";
    case kBitwiseOr: return "bitwise_or";
    case kBitwiseXor: return "bitwise_xor";
    case kShiftLeft: return "shift_left";
    case kShiftRight: return "shift_right";
  }
  return kName;
}

double Binary::apply(double a, double b) const {
  switch (function) {
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kMultiply: return a * b;
    case kDivide: return a / b;
    case kMaximum: return std::isnan(b) ? b : std::max(a, b);
    case kMinimum: return std::isnan(b) ? b : std::min(a, b);
    case kPower: return std::pow(a, b);
    case kPrelu: return a < 0 ? a * b : a;
    case kFloorDivide: return std::floor(a / b);
    case kModulo: return floored_remainder(a, b);
    case kRemainder: return std::fmod(a, b);
    case kAtan2: return std::atan2(a, b);
    case kLogAddExp: return log_add_exp(a, b);
    default: fail(ErrorCode::kInternal, "a function of bits is applied to real numbers");
  }
}

std::int64_t Binary::apply_to_integers(std::int64_t a, std::int64_t b, DType dtype) const {
  return static_cast<std::int64_t>(dtype == DType::kUInt64
                                       ? apply_wrapping<std::uint64_t>(function, a, b)
                                       : apply_wrapping<std::int64_t>(function, a, b));
}

void Binary::infer(InferContext& context) const {
  const Type& a = context.input(0);
  const Type& b = context.input(1);
  context.require(
      a.is_quantized() == b.is_quantized() && (a.is_quantized() || a.dtype() == b.dtype()),
      "the operands' types differ");
  context.support(is_defined_for(function, a), "{} is not implemented for {}", function_name(),
                  to_string(a.dtype()));
  const bool is_real = is_float(a.dtype()) || a.is_quantized();
  const Encoding result = context.result_encoding();
  context.require(is_real || result == a.encoding, "the result's type is not the operands'");
  Dims shape = broadcast_shapes(context, a.shape, b.shape);
  std::optional<Dims> contents = infer_contents(*this, context, shape);
  context.add_output({result, std::move(shape)}, std::move(contents));
}

void Binary::reference(EvalContext& context) const {
  const Shape& shape = context.output().shape();
  StridedWalk a_walk = StridedWalk::broadcasting(context.input(0).shape(), shape);
  StridedWalk b_walk = StridedWalk::broadcasting(context.input(1).shape(), shape);
  const Reader a = context.reader(0);
  const Reader b = context.reader(1);
  Writer y = context.writer();
  const DType dtype = context.encoding(0).dtype;
  const bool is_real = is_float(dtype) || context.encoding(0).quantization;
  for (std::int64_t i = 0; i < y.size(); ++i) {
    const std::int64_t a_at = a_walk.next();
    const std::int64_t b_at = b_walk.next();
    if (is_real) {
      y.set_real(i, apply(a.real(a_at), b.real(b_at)));
    } else {
      y.set_integer(i, apply_to_integers(a.integer(a_at), b.integer(b_at), dtype));
    }
    context.poll();
  }
}

}  // namespace sanderling::ops
