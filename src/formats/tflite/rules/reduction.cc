// Reductions, and the normalisations built on them.
#include "formats/tflite/rules.h"
#include "ops/softmax.h"

namespace sanderling::tflite {
namespace {

using enum ReduceFunction;

template <ReduceFunction Function>
Results reduce(Operator& op) {
  return op.add(ops::Reduce{Function, op.options<schema::ReduceOptions>().keep_dims()},
                {op.input(0), op.plain_input(1)});
}

Results softmax(Operator& op) {
  Value* x = op.input(0);
  return op.add(ops::Softmax{x->rank() - 1, op.options<schema::SoftmaxOptions>().beta()}, {x});
}

Results log_softmax(Operator& op) {
  return op.encode(formats::log_softmax(op.builder(), op.real_input(0), -1));
}

Results l2_normalization(Operator& op) {
  constexpr double kSmallestNorm = 1e-6;
  Builder& builder = op.builder();
  support(op.options<schema::L2NormalizationOptions>().activation() == schema::Activation::kNone,
          "a fused activation");
  Value* x = op.real_input(0);
  Value* squares = ops::binary(builder, BinaryFunction::kMultiply, x, x);
  Value* norm =
      formats::unary(builder, UnaryFunction::kSqrt, formats::reduce(builder, kSum, squares, {-1}));
  norm = formats::with_number(builder, BinaryFunction::kMaximum, norm, kSmallestNorm);
  return op.encode(ops::binary(builder, BinaryFunction::kDivide, x, norm));
}

constexpr Rule kRules[] = {
    {"L2_NORMALIZATION", l2_normalization},
    {"LOG_SOFTMAX", log_softmax},
    {"MEAN", reduce<kMean>},
    {"REDUCE_MAX", reduce<kMaximum>},
    {"REDUCE_MIN", reduce<kMinimum>},
    {"REDUCE_PROD", reduce<kProduct>},
    {"SOFTMAX", softmax},
    {"SUM", reduce<kSum>},
};

}  // namespace

std::span<const Rule> reduction_rules() { return kRules; }

}  // namespace sanderling::tflite
