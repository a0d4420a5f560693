// Comparisons, booleans and bits.
#include "formats/logic.h"

#include <limits>

#include "formats/onnx/rules.h"

namespace sanderling::onnx {
namespace {

using formats::Relation;

template <Relation Kind>
Results comparison(Operator& op) {
  return formats::compare(op.builder(), Kind, op.input(0), op.input(1));
}

template <BinaryFunction Function>
Results bitwise(Operator& op) {
  return ops::binary(op.builder(), Function, op.input(0), op.input(1));
}

Results invert(Operator& op) { return formats::logical_not(op.builder(), op.input(0)); }

Results bit_shift(Operator& op) {
  require(op.has("direction"), "attribute 'direction' is missing");
  const auto function = op.choice<BinaryFunction>(
      "direction", {{"LEFT", BinaryFunction::kShiftLeft}, {"RIGHT", BinaryFunction::kShiftRight}});
  return ops::binary(op.builder(), function, op.input(0), op.input(1));
}

Results where(Operator& op) {
  return formats::select(op.builder(), op.input(0), op.input(1), op.input(2));
}

Results is_nan(Operator& op) {
  Value* x = op.input(0);
  return formats::compare(op.builder(), Relation::kNotEqual, x, x);
}

Results is_infinite(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  // Some 8-bit floats have no infinity to compare with.
  if (element_size(x->dtype()) == 1) x = formats::cast(builder, x, DType::kFloat32);
  const bool negative = op.flag("detect_negative", true);
  const bool positive = op.flag("detect_positive", true);
  if (negative && positive) x = formats::unary(builder, UnaryFunction::kAbs, x);
  if (!negative && !positive) return formats::compare(builder, Relation::kLess, x, x);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return formats::compare_with_number(builder, Relation::kEqual, x,
                                      positive ? kInfinity : -kInfinity);
}

constexpr Rule kRules[] = {
    {"And", bitwise<BinaryFunction::kBitwiseAnd>},
    {"BitShift", bit_shift},
    {"BitwiseAnd", bitwise<BinaryFunction::kBitwiseAnd>},
    {"BitwiseNot", invert},
    {"BitwiseOr", bitwise<BinaryFunction::kBitwiseOr>},
    {"BitwiseXor", bitwise<BinaryFunction::kBitwiseXor>},
    {"Equal", comparison<Relation::kEqual>},
    {"Greater", comparison<Relation::kGreater>},
    {"GreaterOrEqual", comparison<Relation::kGreaterOrEqual>},
    {"IsInf", is_infinite},
    {"IsNaN", is_nan},
    {"Less", comparison<Relation::kLess>},
    {"LessOrEqual", comparison<Relation::kLessOrEqual>},
    {"Not", invert},
    {"Or", bitwise<BinaryFunction::kBitwiseOr>},
    {"Where", where},
    {"Xor", bitwise<BinaryFunction::kBitwiseXor>},
};

}  // namespace

std::span<const Rule> logic_rules() { return kRules; }

}  // namespace sanderling::onnx
