// Comparisons, booleans and bits.
#include "formats/logic.h"

#include "formats/tflite/rules.h"

namespace sanderling::tflite {
namespace {

using formats::Relation;

Value* compare_inputs(const Operator& op, Relation relation) {
  Value* a = op.input(0);
  Value* b = op.input(1);
  // LiteRT reads the scales of 8-bit and 16-bit operands alone.
  if (element_size(a->dtype()) > 2 || a->type().is_quantized() != b->type().is_quantized()) {
    a = op.plain_input(0);
    b = op.plain_input(1);
  }
  return formats::compare(op.builder(), relation, a, b);
}

template <Relation Kind>
Results comparison(Operator& op) {
  return compare_inputs(op, Kind);
}

Results directed_comparison(Operator& op) {
  constexpr std::array kDirections = {Relation::kEqual,          Relation::kNotEqual,
                                      Relation::kGreaterOrEqual, Relation::kGreater,
                                      Relation::kLessOrEqual,    Relation::kLess};
  constexpr std::uint32_t kTotalOrder = 2;
  const auto& options = op.options<schema::HloCompareOptions>();
  require(options.direction() < kDirections.size(), "its direction is {}", options.direction());
  support(options.ordering() != kTotalOrder, "the total order of floats");
  return compare_inputs(op, kDirections.at(options.direction()));
}

template <BinaryFunction Function>
Results bitwise(Operator& op) {
  return ops::binary(op.builder(), Function, op.plain_input(0), op.plain_input(1));
}

/// LiteRT keeps a shift from 0 to one less than the width.
Results right_shift(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.plain_input(0);
  const auto longest = static_cast<float>(8 * element_size(x->dtype()) - 1);
  return ops::binary(builder, BinaryFunction::kShiftRight, x,
                     ops::clamp(builder, op.plain_input(1), 0, longest));
}

Results invert(Operator& op) { return formats::logical_not(op.builder(), op.input(0)); }

Value* choose(const Operator& op, Value* condition) {
  return formats::select(op.builder(), condition, op.moved_input(1), op.moved_input(2));
}

Results select_elements(Operator& op) { return choose(op, op.input(0)); }

/// A condition of rank 1 chooses whole rows.
Results select_rows(Operator& op) {
  Value* condition = op.input(0);
  const int rank = op.input(1)->rank();
  if (condition->rank() == 1 && rank > 1) {
    condition = ops::unsqueeze(op.builder(), condition, formats::count_up(1, rank));
  }
  return choose(op, condition);
}

constexpr Rule kRules[] = {
    {"BITWISE_XOR", bitwise<BinaryFunction::kBitwiseXor>},
    {"EQUAL", comparison<Relation::kEqual>},
    {"GREATER", comparison<Relation::kGreater>},
    {"GREATER_EQUAL", comparison<Relation::kGreaterOrEqual>},
    {"LESS", comparison<Relation::kLess>},
    {"LESS_EQUAL", comparison<Relation::kLessOrEqual>},
    {"LOGICAL_AND", bitwise<BinaryFunction::kBitwiseAnd>},
    {"LOGICAL_NOT", invert},
    {"LOGICAL_OR", bitwise<BinaryFunction::kBitwiseOr>},
    {"NOT_EQUAL", comparison<Relation::kNotEqual>},
    {"RIGHT_SHIFT", right_shift},
    {"SELECT", select_rows},
    {"SELECT_V2", select_elements},
    {"STABLEHLO_AND", bitwise<BinaryFunction::kBitwiseAnd>},
    {"STABLEHLO_COMPARE", directed_comparison},
    {"STABLEHLO_OR", bitwise<BinaryFunction::kBitwiseOr>},
    {"STABLEHLO_SELECT", select_elements},
    {"STABLEHLO_SHIFT_LEFT", bitwise<BinaryFunction::kShiftLeft>},
};

}  // namespace

std::span<const Rule> logic_rules() { return kRules; }

}  // namespace sanderling::tflite
