// Reductions, and the other operators that run along an axis.
#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/onnx/rules.h"
#include "formats/precision.h"
#include "ops/along_axis.h"
#include "ops/shape.h"

namespace sanderling::onnx {
namespace {

using enum ReduceFunction;

/// The opset from which the axes are an input.
constexpr std::int64_t kAxesAsInput = 18;
constexpr std::int64_t kSumAxesAsInput = 13;

Value* reduce(Operator& op, ReduceFunction function, Value* x, std::int64_t since = kAxesAsInput) {
  Value* axes = op.list("axes", 1, since);
  const int default_count = op.flag("noop_with_empty_axes") ? 0 : x->rank();
  if (axes == nullptr || product(axes->shape()) == 0) {
    axes = ops::integers(op.builder(), formats::count_up(0, default_count));
  }
  return op.builder().add(ops::Reduce{function, op.flag("keepdims", true)}, {x, axes});
}

template <ReduceFunction Function>
Results plain(Operator& op) {
  return reduce(op, Function, op.input(0));
}

Results sum(Operator& op) { return reduce(op, kSum, op.input(0), kSumAxesAsInput); }

/// The input in a type that holds the steps towards a root or a logarithm.
Value* widened_input(Operator& op) {
  return formats::widen_float(op.builder(), formats::as_real(op.builder(), op.input(0)));
}

Value* in_input_type(Operator& op, Value* y) {
  return formats::cast(op.builder(), y, op.input(0)->dtype());
}

Value* sum_of_squares(Operator& op, Value* x) {
  return reduce(op, kSum, ops::binary(op.builder(), BinaryFunction::kMultiply, x, x));
}

Results sum_square(Operator& op) {
  return in_input_type(op, sum_of_squares(op, formats::widen_float(op.builder(), op.input(0))));
}

Results l1(Operator& op) {
  return reduce(op, kSum, formats::unary(op.builder(), UnaryFunction::kAbs, op.input(0)));
}

Results l2(Operator& op) {
  Value* squares = sum_of_squares(op, widened_input(op));
  return in_input_type(op, formats::unary(op.builder(), UnaryFunction::kSqrt, squares));
}

Results log_sum(Operator& op) {
  Value* total = reduce(op, kSum, widened_input(op));
  return in_input_type(op, formats::unary(op.builder(), UnaryFunction::kLog, total));
}

Results log_sum_exp(Operator& op) {
  return in_input_type(op, reduce(op, kLogSumExp, formats::as_real(op.builder(), op.input(0))));
}

template <bool Greatest>
Results place_of_extreme(Operator& op) {
  Value* x = op.moved_input(0);
  const int axis = op.axis(x->rank(), 0);
  Value* y = op.builder().add(ops::FindExtreme{axis, Greatest, op.flag("select_last_index")}, {x});
  return op.flag("keepdims", true) ? y : ops::squeeze(op.builder(), y, {axis});
}

/// Before opset 13, all the axes from the given one on count as one.
Results hardmax(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  const bool merges_axes = op.opset() < 13;
  int axis = op.axis(x->rank(), merges_axes ? 1 : -1);
  if (product(x->shape()) == 0) return x;
  Value* lines = merges_axes ? formats::as_matrix(builder, x, std::exchange(axis, 1)) : x;
  Value* y = formats::compare(builder, formats::Relation::kEqual,
                              builder.add(ops::FindExtreme{axis}, {lines}),
                              formats::coordinates(builder, lines, axis));
  y = builder.add(ops::Reshape{}, {y, ops::sizes(builder, x, ops::axis_sizes(x))});
  return in_input_type(op, y);
}

template <ReduceFunction Function>
Results cumulative(Operator& op) {
  Value* x = op.input(0);
  const int axis = ops::resolve_axis(formats::constant_integer(op.input(1), "axis"), x->rank());
  return op.builder().add(ops::Accumulate{Function, axis, op.flag("exclusive"), op.flag("reverse")},
                          {x});
}

Results cumulative_log_sum_exp(Operator& op) {
  Value* x = op.input(0);
  return op.builder().add(ops::Accumulate{kLogSumExp, op.axis(x->rank(), 0)}, {x});
}

constexpr Rule kRules[] = {
    {"ArgMax", place_of_extreme<true>},
    {"ArgMin", place_of_extreme<false>},
    {"CumProd", cumulative<kProduct>},
    {"CumSum", cumulative<kSum>},
    {"Hardmax", hardmax},
    {"LogCumSumExp", cumulative_log_sum_exp},
    {"ReduceL1", l1},
    {"ReduceL2", l2},
    {"ReduceLogSum", log_sum},
    {"ReduceLogSumExp", log_sum_exp},
    {"ReduceMax", plain<kMaximum>},
    {"ReduceMean", plain<kMean>},
    {"ReduceMin", plain<kMinimum>},
    {"ReduceProd", plain<kProduct>},
    {"ReduceSum", sum},
    {"ReduceSumSquare", sum_square},
};

}  // namespace

std::span<const Rule> reduction_rules() { return kRules; }

}  // namespace sanderling::onnx
