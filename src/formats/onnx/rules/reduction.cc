#include "formats/onnx/rules.h"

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

Value* sum_of_squares(Operator& op) {
  Value* x = op.input(0);
  return reduce(op, kSum, ops::binary(op.builder(), BinaryFunction::kMultiply, x, x));
}

Results sum_square(Operator& op) { return sum_of_squares(op); }

Results l1(Operator& op) {
  return reduce(op, kSum, formats::unary(op.builder(), UnaryFunction::kAbs, op.input(0)));
}

Results l2(Operator& op) {
  return formats::unary(op.builder(), UnaryFunction::kSqrt, sum_of_squares(op));
}

constexpr Rule kRules[] = {
    {"ReduceL1", l1},
    {"ReduceL2", l2},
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
