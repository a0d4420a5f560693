// Reductions, and the other operators that run along an axis.
#include "formats/coreml/rules.h"
#include "formats/indexing.h"
#include "ops/along_axis.h"
#include "ops/search.h"

namespace sanderling::coreml {
namespace {

using enum ReduceFunction;

Value* reduce(Operator& op, ReduceFunction function, Value* x) {
  const Integers axes = op.integers("axes", formats::count_up(0, x->rank()));
  return op.builder().add(ops::Reduce{function, op.flag("keep_dims")},
                          {x, ops::integers(op.builder(), axes)});
}

template <ReduceFunction Function>
Results plain(Operator& op) {
  return reduce(op, Function, op.input());
}

Value* sum_of_squares(Operator& op) {
  return reduce(op, kSum, op.call("square", {{"x", op.input()}}));
}

Results sum_square(Operator& op) { return sum_of_squares(op); }

Results l1(Operator& op) {
  return reduce(op, kSum, formats::unary(op.builder(), UnaryFunction::kAbs, op.input()));
}

Results l2(Operator& op) {
  return formats::unary(op.builder(), UnaryFunction::kSqrt, sum_of_squares(op));
}

Results log_sum(Operator& op) {
  return formats::unary(op.builder(), UnaryFunction::kLog, reduce(op, kSum, op.input()));
}

// Places take the type that the file declares for the output, which "output_dtype" repeats.

template <bool Greatest>
Results place_of_extreme(Operator& op) {
  op.ignore({"output_dtype"});
  const int axis = op.axis(op.input()->rank(), -1);
  Value* y = op.builder().add(ops::FindExtreme{axis, Greatest}, {op.input()});
  return op.flag("keep_dims") ? y : ops::squeeze(op.builder(), y, {axis});
}

Results topk(Operator& op) {
  Builder& builder = op.builder();
  op.ignore({"sort", "return_indices", "output_indices_dtype"});
  Value* x = op.input();
  Value* k = op.has("k") ? formats::cast(builder, op.input("k"), DType::kInt64)
                         : ops::integers(builder, {1});
  const auto [values, places] = formats::top_k(builder, x, formats::flatten(builder, k),
                                               op.axis(x->rank(), -1), !op.flag("ascending"));
  return Values{values, places};
}

Results argsort(Operator& op) {
  Value* x = op.input();
  const int axis = op.axis(x->rank(), -1);
  return op.builder().add(ops::TopK{axis, !op.flag("ascending")},
                          {x, ops::sizes(op.builder(), x, {ops::axis_sizes(x)[axis]})});
}

Results cumsum(Operator& op) {
  const ops::Accumulate sum{kSum, op.axis(op.input()->rank(), 0), op.flag("exclusive"),
                            op.flag("reverse")};
  return op.builder().add(sum, {op.input()});
}

constexpr Rule kRules[] = {
    {"argsort", argsort},
    {"cumsum", cumsum},
    {"reduce_argmax", place_of_extreme<true>},
    {"reduce_argmin", place_of_extreme<false>},
    {"reduce_l1_norm", l1},
    {"reduce_l2_norm", l2},
    {"reduce_log_sum", log_sum},
    {"reduce_log_sum_exp", plain<kLogSumExp>},
    {"reduce_max", plain<kMaximum>},
    {"reduce_mean", plain<kMean>},
    {"reduce_min", plain<kMinimum>},
    {"reduce_prod", plain<kProduct>},
    {"reduce_sum", plain<kSum>},
    {"reduce_sum_square", sum_square},
    {"topk", topk},
};

}  // namespace

std::span<const Rule> reduction_rules() { return kRules; }

}  // namespace sanderling::coreml
