#include "formats/openvino/rules.h"
#include "ops/along_axis.h"

namespace sanderling::openvino {
namespace {

Value* reduce(Operator& op, ReduceFunction function, Value* x) {
  return op.builder().add(ops::Reduce{function, op.data().flag("keep_dims")}, {x, op.list(1)});
}

template <ReduceFunction Function>
Results plain(Operator& op) {
  return reduce(op, Function, op.input(0));
}

Results l1(Operator& op) {
  return reduce(op, ReduceFunction::kSum,
                formats::unary(op.builder(), UnaryFunction::kAbs, op.input(0)));
}

Results l2(Operator& op) {
  Value* squares = ops::binary(op.builder(), BinaryFunction::kMultiply, op.input(0), op.input(0));
  return formats::unary(op.builder(), UnaryFunction::kSqrt,
                        reduce(op, ReduceFunction::kSum, squares));
}

Results cumulative_sum(Operator& op) {
  Value* x = op.input(0);
  const int axis = op.has_input(1) ? op.axis_input(1, x->rank()) : 0;
  const ops::Accumulate sum{ReduceFunction::kSum, axis, op.data().flag("exclusive"),
                            op.data().flag("reverse")};
  return op.builder().add(sum, {x});
}

constexpr Rule kRules[] = {
    {"CumSum", cumulative_sum},
    {"ReduceL1", l1},
    {"ReduceL2", l2},
    {"ReduceLogicalAnd", plain<ReduceFunction::kMinimum>},
    {"ReduceLogicalOr", plain<ReduceFunction::kMaximum>},
    {"ReduceMax", plain<ReduceFunction::kMaximum>},
    {"ReduceMean", plain<ReduceFunction::kMean>},
    {"ReduceMin", plain<ReduceFunction::kMinimum>},
    {"ReduceProd", plain<ReduceFunction::kProduct>},
    {"ReduceSum", plain<ReduceFunction::kSum>},
};

}  // namespace

std::span<const Rule> reduction_rules() { return kRules; }

}  // namespace sanderling::openvino
