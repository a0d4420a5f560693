#include "formats/logic.h"

#include <cmath>

#include "formats/openvino/rules.h"

namespace sanderling::openvino {
namespace {

using formats::Relation;

template <Relation Wanted>
Results comparison(Operator& op) {
  require_numpy_broadcast(op);
  return formats::compare(op.builder(), Wanted, op.input(0), op.input(1));
}

Results negation(Operator& op) { return formats::logical_not(op.builder(), op.input(0)); }

Results selection(Operator& op) {
  require_numpy_broadcast(op);
  return formats::select(op.builder(), op.input(0), op.input(1), op.input(2));
}

Results is_nan(Operator& op) {
  return formats::compare(op.builder(), Relation::kNotEqual, op.input(0), op.input(0));
}

Results is_finite(Operator& op) {
  Value* magnitude = formats::unary(op.builder(), UnaryFunction::kAbs, op.input(0));
  return formats::compare_with_number(op.builder(), Relation::kLess, magnitude, INFINITY);
}

Results is_infinite(Operator& op) {
  const auto equals = [&](std::string_view wanted, double infinity) {
    const double number = op.data().flag(wanted, true) ? infinity : NAN;
    return formats::compare_with_number(op.builder(), Relation::kEqual, op.input(0), number);
  };
  return formats::logical_or(op.builder(), equals("detect_negative", -INFINITY),
                             equals("detect_positive", INFINITY));
}

constexpr Rule kRules[] = {
    {"BitwiseNot", negation},
    {"Equal", comparison<Relation::kEqual>},
    {"Greater", comparison<Relation::kGreater>},
    {"GreaterEqual", comparison<Relation::kGreaterOrEqual>},
    {"IsFinite", is_finite},
    {"IsInf", is_infinite},
    {"IsNaN", is_nan},
    {"Less", comparison<Relation::kLess>},
    {"LessEqual", comparison<Relation::kLessOrEqual>},
    {"LogicalNot", negation},
    {"NotEqual", comparison<Relation::kNotEqual>},
    {"Select", selection},
};

}  // namespace

std::span<const Rule> logic_rules() { return kRules; }

}  // namespace sanderling::openvino
