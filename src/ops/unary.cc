#include <algorithm>
#include <cmath>
#include <numbers>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/elementwise.h"

namespace sanderling::ops {
namespace {

/// Lets NaN through, and lets `highest` win if the bounds cross.
double clamp(double x, double lowest, double highest) {
  return std::min(std::max(x, lowest), highest);
}

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

double shrink(double x, double threshold, double bias) {
  if (x < -threshold) return x + bias;
  return x > threshold ? x - bias : 0;
}

double gelu_tanh(double x) {
  const double inner = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
  return 0.5 * x * (1 + std::tanh(inner));
}

struct Definition {
  std::string_view name;
  double (*apply)(double x, const Unary& op);
};

Definition define(Unary::Function function) {
  using enum Unary::Function;
  using Self = const Unary&;
  // clang-format off
  switch (function) {
    case kAbs: return {"abs", [](double x, Self) { return std::abs(x); }};
    case kAcos: return {"acos", [](double x, Self) { return std::acos(x); }};
    case kAcosh: return {"acosh", [](double x, Self) { return std::acosh(x); }};
    case kAsin: return {"asin", [](double x, Self) { return std::asin(x); }};
    case kAsinh: return {"asinh", [](double x, Self) { return std::asinh(x); }};
    case kAtan: return {"atan", [](double x, Self) { return std::atan(x); }};
    case kAtanh: return {"atanh", [](double x, Self) { return std::atanh(x); }};
    case kCbrt: return {"cbrt", [](double x, Self) { return std::cbrt(x); }};
    case kCeil: return {"ceil", [](double x, Self) { return std::ceil(x); }};
    case kCelu: return {"celu", [](double x, Self op) { return x < 0 ? op.alpha * std::expm1(x / op.alpha) : x; }};
    case kClamp: return {"clamp", [](double x, Self op) { return clamp(x, op.alpha, op.beta); }};
    case kCos: return {"cos", [](double x, Self) { return std::cos(x); }};
    case kCosh: return {"cosh", [](double x, Self) { return std::cosh(x); }};
    case kElu: return {"elu", [](double x, Self op) { return x < 0 ? op.alpha * std::expm1(x) : x; }};
    case kErf: return {"erf", [](double x, Self) { return std::erf(x); }};
    case kExp: return {"exp", [](double x, Self) { return std::exp(x); }};
    case kExpm1: return {"expm1", [](double x, Self) { return std::expm1(x); }};
    case kFloor: return {"floor", [](double x, Self) { return std::floor(x); }};
    case kGelu: return {"gelu", [](double x, Self) { return 0.5 * x * std::erfc(-x / std::numbers::sqrt2); }};
    case kGeluTanh: return {"gelu_tanh", [](double x, Self) { return gelu_tanh(x); }};
    case kHardSigmoid: return {"hard_sigmoid", [](double x, Self op) { return clamp(op.alpha * x + op.beta, 0, 1); }};
    case kHardSwish: return {"hard_swish", [](double x, Self) { return x * clamp(x + 3, 0, 6) / 6; }};
    case kLeakyRelu: return {"leaky_relu", [](double x, Self op) { return x < 0 ? op.alpha * x : x; }};
    case kLog: return {"log", [](double x, Self) { return std::log(x); }};
    case kLog1p: return {"log1p", [](double x, Self) { return std::log1p(x); }};
    case kMish: return {"mish", [](double x, Self) { return x * std::tanh(softplus(x)); }};
    case kNegate: return {"negate", [](double x, Self) { return -x; }};
    case kReciprocal: return {"reciprocal", [](double x, Self) { return 1 / x; }};
    case kRound: return {"round", [](double x, Self) { return std::nearbyint(x); }};
    case kRsqrt: return {"rsqrt", [](double x, Self) { return 1 / std::sqrt(x); }};
    case kShrink: return {"shrink", [](double x, Self op) { return shrink(x, op.alpha, op.beta); }};
    case kSigmoid: return {"sigmoid", [](double x, Self) { return sigmoid(x); }};
    case kSign: return {"sign", [](double x, Self) { return x > 0 ? 1 : x < 0 ? -1 : x; }};
    case kSin: return {"sin", [](double x, Self) { return std::sin(x); }};
    case kSinh: return {"sinh", [](double x, Self) { return std::sinh(x); }};
    case kSoftplus: return {"softplus", [](double x, Self) { return softplus(x); }};
    case kSoftsign: return {"softsign", [](double x, Self) { return x / (1 + std::abs(x)); }};
    case kSqrt: return {"sqrt", [](double x, Self) { return std::sqrt(x); }};
    case kSwish: return {"swish", [](double x, Self) { return x * sigmoid(x); }};
    case kTan: return {"tan", [](double x, Self) { return std::tan(x); }};
    case kTanh: return {"tanh", [](double x, Self) { return std::tanh(x); }};
    case kThresholdedRelu: return {"thresholded_relu", [](double x, Self op) { return x > op.alpha ? x : 0; }};
  }
  // clang-format on
  fail(ErrorCode::kInternal, "unary function {} has no definition", static_cast<int>(function));
}

/// The functions that plain integers take, computed without passing through a double.
std::int64_t apply_to_integer(const Unary& op, std::int64_t x, DType dtype) {
  const auto negated = static_cast<std::int64_t>(-static_cast<std::uint64_t>(x));
  if (op.function == Unary::Function::kNegate) return negated;
  const double real = dtype == DType::kUInt64 ? static_cast<double>(static_cast<std::uint64_t>(x))
                                              : static_cast<double>(x);
  if (op.function == Unary::Function::kAbs) return real < 0 ? negated : x;
  const double result = op.apply(real);
  if (result == real) return x;
  return round_and_saturate(static_cast<float>(result), 0, integer_range(dtype));
}

}  // namespace

std::string_view Unary::function_name() const { return define(function).name; }

double Unary::apply(double x) const { return define(function).apply(x, *this); }

void Unary::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const bool takes_integers = function == Function::kAbs || function == Function::kNegate ||
                              function == Function::kClamp || function == Function::kSign;
  const bool is_real = is_float(x.dtype()) || x.is_quantized();
  context.support(is_real || (takes_integers && is_integer(x.dtype())),
                  "{} is not implemented for {}", function_name(), to_string(x.dtype()));
  const Encoding result = context.result_encoding();
  context.require(is_real || result == x.encoding, "the result's type is not the operand's");
  context.add_output({result, x.shape});
}

void Unary::reference(EvalContext& context) const {
  const Reader x = context.reader(0);
  Writer y = context.writer();
  const Encoding& encoding = context.encoding(0);
  const bool is_real = is_float(encoding.dtype) || encoding.quantization;
  const Definition definition = define(function);
  for (std::int64_t i = 0; i < y.size(); ++i) {
    if (is_real) {
      y.set_real(i, definition.apply(x.real(i), *this));
    } else {
      y.set_integer(i, apply_to_integer(*this, x.integer(i), encoding.dtype));
    }
    context.poll();
  }
}

}  // namespace sanderling::ops
