#include "ops/cast.h"

#include <charconv>
#include <cmath>
#include <optional>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/elementwise.h"

namespace sanderling::ops {
namespace {

/// Floats are written as ONNX Runtime writes them.
std::string spell_number(const Reader& x, DType dtype, std::int64_t index) {
  if (dtype == DType::kUInt64) return std::to_string(static_cast<std::uint64_t>(x.integer(index)));
  if (!is_float(dtype)) return std::to_string(x.integer(index));
  const double value = x.real(index);
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value < 0 ? "-INF" : "INF";
  return fmt::format("{:.8g}", value);
}

/// Nothing unless the whole text, but for spaces around it, is such a number.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  text = text.substr(0, text.find_last_not_of(kSpaces) + 1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  Number number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  return error == std::errc() && rest == end ? std::optional(number) : std::nullopt;
}

void store_text(Writer& y, DType dtype, std::int64_t index, std::string_view text) {
  if (!is_float(dtype)) {
    if (const auto whole = parse_number<std::int64_t>(text)) return y.set_integer(index, *whole);
    if (const auto large = parse_number<std::uint64_t>(text)) {
      return y.set_integer(index, static_cast<std::int64_t>(*large));
    }
  }
  const std::optional<double> real = parse_number<double>(text);
  if (!real)
    fail(ErrorCode::kInvalidArgument, "the string '{}' is not a number", text.substr(0, 40));
  y.set_real(index, *real);
}

void cast_strings(EvalContext& context) {
  constexpr std::int64_t kWork = 64;
  const Tensor& x = context.input(0);
  Tensor& y = context.output();
  if (x.dtype() == y.dtype()) return copy_tensor(x, y, context.stop());
  const Reader reader(x);
  Writer writer(y);
  for (std::int64_t i = 0; i < reader.size(); ++i) {
    if (x.dtype() == DType::kString) {
      store_text(writer, y.dtype(), i, x.values<std::string>()[i]);
    } else {
      y.mutable_values<std::string>()[i] = spell_number(reader, x.dtype(), i);
    }
    context.poll(kWork);
  }
}

const Type& plain_numbers(const InferContext& context) {
  const Type& x = context.input(0);
  context.require(!x.is_quantized() && x.dtype() != DType::kString,
                  "the operand does not hold plain numbers");
  return x;
}

}  // namespace

void Cast::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(!x.is_quantized(), "the operand is quantised");
  context.add_output({{to}, x.shape}, context.fact(0).contents);
}

void Cast::reference(EvalContext& context) const {
  const DType from = context.encoding(0).dtype;
  if (from == DType::kString || to == DType::kString) return cast_strings(context);
  const Reader x = context.reader(0);
  Writer y(context.output());
  const bool between_integers = !is_float(from) && !is_float(to);
  for (std::int64_t i = 0; i < y.size(); ++i) {
    if (between_integers) {
      y.set_integer(i, x.integer(i));
    } else {
      y.set_real(i, x.real(i));
    }
    context.poll();
  }
}

void CastToPower::infer(InferContext& context) const {
  context.add_output({Encoding{DType::kFloat8E8M0FNU}, plain_numbers(context).shape});
}

void CastToPower::reference(EvalContext& context) const {
  const Reader x = context.reader(0);
  for (std::int64_t i = 0; std::byte & power : context.output().mutable_bytes()) {
    power = std::byte{to_power_of_two(x.real(i++), rounding, saturate)};
    context.poll();
  }
}

void BitCast::infer(InferContext& context) const {
  const Type& x = plain_numbers(context);
  context.require(to != DType::kString && to != DType::kBool, "the result must hold numbers");
  const int before = bit_count(x.dtype());
  const int after = bit_count(to);
  context.support(before == after || std::min(before, after) >= 8, "splitting a byte");
  Dims shape = x.shape;
  if (before > after) shape.emplace_back(before / after);
  if (before < after) {
    context.require(x.rank() > 0 && !provably_differ(shape.back(), after / before),
                    "the last axis must hold the {} parts of one {}", after / before,
                    to_string(to));
    shape.pop_back();
  }
  context.add_output({{to}, std::move(shape)});
}

void BitCast::reference(EvalContext& context) const {
  Tensor& y = context.output();
  copy_tensor(TensorView(to, y.shape(), context.input(0).bytes()), y, context.stop());
}

}  // namespace sanderling::ops
