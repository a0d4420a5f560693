#include <algorithm>
#include <cmath>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

using enum Binary::Function;

Dim apply_to_sizes(Binary::Function function, const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant())
    return Binary{function}.apply_to_integers(a.value(), b.value());
  // Larger constants are sentinels such as "to the end", whose arithmetic could wrap around.
  constexpr std::int64_t kLargestSize = 1 << 24;
  const auto is_huge = [](const Dim& dim) {
    return dim.is_constant() && (dim.value() > kLargestSize || dim.value() < -kLargestSize);
  };
  if (is_huge(a) || is_huge(b)) return Dim::unknown();
  switch (function) {
    case kAdd: return a + b;
    case kSubtract: return a - b;
    case kMultiply: return a * b;
    case kMaximum: return maximum(a, b);
    case kMinimum: return minimum(a, b);
    case kDivide:
      if (a.is_non_negative() && b.is_non_negative() && b != 0) return floor_divide(a, b);
      return Dim::unknown();
    default: return Dim::unknown();
  }
}

std::optional<Dims> infer_contents(Binary::Function function, const Fact& a, const Fact& b) {
  if (!a.contents || !b.contents || a.type.rank() > 1 || b.type.rank() > 1) return std::nullopt;
  const std::size_t count = a.contents->size() == 1 ? b.contents->size() : a.contents->size();
  const auto element = [](const Dims& list, std::size_t i) { return list[i % list.size()]; };
  Dims contents;
  for (std::size_t i = 0; i < count; ++i) {
    contents.push_back(apply_to_sizes(function, element(*a.contents, i), element(*b.contents, i)));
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
  }
  return a;
}

std::int64_t Binary::apply_to_integers(std::int64_t a, std::int64_t b) const {
  const auto wrapping = static_cast<std::uint64_t>(a);
  switch (function) {
    case kAdd: return static_cast<std::int64_t>(wrapping + b);
    case kSubtract: return static_cast<std::int64_t>(wrapping - b);
    case kMultiply: return static_cast<std::int64_t>(wrapping * b);
    case kDivide:
      if (b == 0) fail(ErrorCode::kInvalidArgument, "an integer is divided by zero");
      return b == -1 ? static_cast<std::int64_t>(-wrapping) : a / b;
    case kMaximum: return std::max(a, b);
    case kMinimum: return std::min(a, b);
    case kPrelu: return a < 0 ? static_cast<std::int64_t>(wrapping * b) : a;
    case kPower: break;
  }
  fail(ErrorCode::kInternal, "integer powers have no reference");
}

void Binary::infer(InferContext& context) const {
  const Type& a = context.input(0);
  const Type& b = context.input(1);
  context.require(
      a.is_quantized() == b.is_quantized() && (a.is_quantized() || a.dtype() == b.dtype()),
      "the operands' types differ");
  const bool is_real = is_float(a.dtype()) || a.is_quantized();
  const bool is_signed_or_narrow = is_integer(a.dtype()) && a.dtype() != DType::kUInt64;
  context.support(is_real || (is_signed_or_narrow && function != kPower),
                  "{} is not implemented for {}", function_name(), to_string(a.dtype()));
  const Encoding result = context.result_encoding();
  context.require(is_real || result == a.encoding, "the result's type is not the operands'");
  Dims shape = broadcast_shapes(context, a.shape, b.shape);
  context.add_output({result, std::move(shape)},
                     infer_contents(function, context.fact(0), context.fact(1)));
}

void Binary::reference(EvalContext& context) const {
  const Shape& shape = context.output().shape();
  const Integers a_strides = broadcast_strides(context.input(0).shape(), shape.size());
  const Integers b_strides = broadcast_strides(context.input(1).shape(), shape.size());
  const Reader a = context.reader(0);
  const Reader b = context.reader(1);
  Writer y = context.writer();
  const bool is_real = is_float(context.encoding(0).dtype) || context.encoding(0).quantization;
  IndexWalk index(shape);
  for (std::int64_t i = 0; i < y.size(); ++i, index.next()) {
    const std::int64_t a_at = index.offset(a_strides);
    const std::int64_t b_at = index.offset(b_strides);
    if (is_real) {
      y.set_real(i, apply(a.real(a_at), b.real(b_at)));
    } else {
      y.set_integer(i, apply_to_integers(a.integer(a_at), b.integer(b_at)));
    }
    context.poll();
  }
}

}  // namespace sanderling::ops
