#include <limits>

#include "formats/tflite/rules.h"

namespace sanderling::tflite {
namespace {

using enum BinaryFunction;
using enum UnaryFunction;

Value* apply(const Operator& op, const ops::Unary& function) {
  return op.add(function, {op.input(0)});
}

Value* apply(const Operator& op, BinaryFunction function) {
  return op.add(ops::Binary{function}, {op.input(0), op.input(1)});
}

template <UnaryFunction Function>
Results unary(Operator& op) {
  return apply(op, {Function});
}

template <BinaryFunction Function>
Results binary(Operator& op) {
  return apply(op, Function);
}

template <BinaryFunction Function, typename Options>
Results activated(Operator& op) {
  return op.activate(apply(op, Function), op.options<Options>().activation());
}

template <int Lowest, int Highest>
Results clamp(Operator& op) {
  return apply(op, {kClamp, Lowest, Highest});
}

Results relu(Operator& op) {
  return apply(op, {kClamp, 0, std::numeric_limits<float>::infinity()});
}

Results elu(Operator& op) { return apply(op, {kElu, 1}); }

Results leaky_relu(Operator& op) {
  return apply(op, {kLeakyRelu, op.options<schema::LeakyReluOptions>().alpha()});
}

Results gelu(Operator& op) {
  return apply(op, {op.options<schema::GeluOptions>().approximate() ? kGeluTanh : kGelu});
}

Results square(Operator& op) { return op.add(ops::Binary{kMultiply}, {op.input(0), op.input(0)}); }

Results squared_difference(Operator& op) {
  Value* difference = ops::binary(op.builder(), kSubtract, op.real_input(0), op.real_input(1));
  return op.encode(ops::binary(op.builder(), kMultiply, difference, difference));
}

Results add_all(Operator& op) {
  std::vector<Value*> terms(op.input_count());
  for (int i = 0; i < op.input_count(); ++i) terms[i] = op.real_input(i);
  return op.encode(formats::combine(op.builder(), kAdd, terms));
}

constexpr Rule kRules[] = {
    {"ABS", unary<kAbs>},
    {"ADD", activated<kAdd, schema::AddOptions>},
    {"ADD_N", add_all},
    {"CEIL", unary<kCeil>},
    {"COS", unary<kCos>},
    {"DIV", activated<kDivide, schema::DivideOptions>},
    {"ELU", elu},
    {"EXP", unary<kExp>},
    {"FLOOR", unary<kFloor>},
    {"GELU", gelu},
    {"HARD_SWISH", unary<kHardSwish>},
    {"LEAKY_RELU", leaky_relu},
    {"LOG", unary<kLog>},
    {"LOGISTIC", unary<kSigmoid>},
    {"MAXIMUM", binary<kMaximum>},
    {"MINIMUM", binary<kMinimum>},
    {"MUL", activated<kMultiply, schema::MultiplyOptions>},
    {"NEG", unary<kNegate>},
    {"POW", binary<kPower>},
    {"PRELU", binary<kPrelu>},
    {"RELU", relu},
    {"RELU6", clamp<0, 6>},
    {"RELU_0_TO_1", clamp<0, 1>},
    {"RELU_N1_TO_1", clamp<-1, 1>},
    {"ROUND", unary<kRound>},
    {"RSQRT", unary<kRsqrt>},
    {"SIN", unary<kSin>},
    {"SQRT", unary<kSqrt>},
    {"SQUARE", square},
    {"SQUARED_DIFFERENCE", squared_difference},
    {"SUB", activated<kSubtract, schema::SubtractOptions>},
    {"TANH", unary<kTanh>},
};

}  // namespace

std::span<const Rule> elementwise_rules() { return kRules; }

}  // namespace sanderling::tflite
