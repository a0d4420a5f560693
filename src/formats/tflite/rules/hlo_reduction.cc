// StableHLO's reductions and general product, and REDUCE_WINDOW, which is modelled on one of them.
#include <array>

#include "base/limits.h"
#include "formats/rearrange.h"
#include "formats/tflite/rules.h"
#include "formats/tflite/stablehlo.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace sanderling::tflite {
namespace {

struct SlidingWindow {
  Integers sizes;
  Integers strides;
  Integers dilations;
};

/// Every `step`th element along an axis, once some are cut from its front and back.
Value* trimmed(Builder& builder, Value* x, int axis, std::int64_t front, std::int64_t back,
               std::int64_t step = 1) {
  const auto list = [&](std::int64_t value) { return ops::integers(builder, {value}); };
  return builder.add(ops::Slice{}, {x, list(front), list(back > 0 ? -back : kMaxElements),
                                    list(axis), list(step)});
}

/// Doubles runs of neighbours, and makes each window of the runs that its size's bits name. So the
/// work grows with the logarithm of the window, which for a running sum is as long as the axis.
Value* reduce_along(Builder& builder, BinaryFunction function, Value* runs, int axis,
                    const SlidingWindow& window) {
  const std::int64_t size = window.sizes[axis];
  const std::int64_t dilation = window.dilations[axis];
  std::vector<Value*> pieces;
  for (std::int64_t width = 1, covered = 0; width <= size; width *= 2) {
    if ((size & width) != 0) {
      pieces.push_back(trimmed(builder, runs, axis, covered * dilation,
                               (size - covered - width) * dilation, window.strides[axis]));
      covered += width;
    }
    if (2 * width > size) break;
    Value* earlier = trimmed(builder, runs, axis, 0, width * dilation);
    runs =
        ops::binary(builder, function, earlier, trimmed(builder, runs, axis, width * dilation, 0));
  }
  return formats::combine(builder, function, pieces);
}

Value* reduce_windows(Builder& builder, BinaryFunction function, Value* x, Value* initial,
                      const SlidingWindow& window) {
  for (const Integers* list : {&window.sizes, &window.strides, &window.dilations}) {
    require(std::ssize(*list) == x->rank(), "a window's {} does not fit shape {}", to_string(*list),
            to_string(x->shape()));
    for (const std::int64_t each : *list) {
      require(each >= 1 && each <= kMaxWindow, "a window's size, stride or dilation is {}", each);
    }
  }
  for (int axis = 0; axis < x->rank(); ++axis) x = reduce_along(builder, function, x, axis, window);
  return ops::binary(builder, function, x, ops::reshape(builder, initial, {}));
}

BinaryFunction reducing_body(const Operator& op, std::int64_t subgraph) {
  support(op.input_count() == 2, "several tensors at once");
  const std::optional<BinaryFunction> function = body_function(op, subgraph);
  support(function.has_value(), "a body of 0 operators");
  return *function;
}

Results reduce_window(Operator& op) {
  using enum BinaryFunction;
  // They count from 1. The last two are "all" and "any".
  constexpr std::array kFunctions = {kAdd, kMultiply, kMinimum, kMaximum, kMinimum, kMaximum};
  constexpr int kAll = 5;
  const int code = op.options<schema::ReduceWindowOptions>().function();
  support(code >= 1 && code <= std::ssize(kFunctions) &&
              (code < kAll || op.input(0)->dtype() == DType::kBool),
          "function {} on {}", code, to_string(op.input(0)->dtype()));
  const SlidingWindow window = {formats::constant_integers(op.input(2), "window sizes"),
                                formats::constant_integers(op.input(3), "strides"),
                                formats::constant_integers(op.input(4), "dilations")};
  return op.encode(reduce_windows(op.builder(), kFunctions[code - 1], op.real_input(0),
                                  op.real_input(1), window));
}

Results hlo_reduce_window(Operator& op) {
  Builder& builder = op.builder();
  const auto& options = op.options<schema::HloReduceWindowOptions>();
  const BinaryFunction function = reducing_body(op, options.body_subgraph());
  Value* x = op.real_input(0);
  Value* initial = op.real_input(1);
  const auto or_ones = [rank = x->rank()](const flatbuffers::Vector<std::int64_t>* list) {
    return length(list) > 0 ? hlo_list(list) : Integers(rank, 1);
  };
  x = formats::dilate(builder, x, or_ones(options.input_dilations()), initial);
  if (const Integers pads = hlo_list(options.pads()); !pads.empty()) {
    std::array<Integers, 2> sides;
    for (std::size_t i = 0; i < pads.size(); ++i) sides[i % 2].push_back(pads[i]);
    x = pad_axes(builder, x, sides[0], sides[1], initial);
  }
  return op.encode(reduce_windows(
      builder, function, x, initial,
      {hlo_list(options.sizes()), or_ones(options.strides()), or_ones(options.dilations())}));
}

ReduceFunction as_reduction(BinaryFunction function) {
  if (function == BinaryFunction::kAdd) return ReduceFunction::kSum;
  if (function == BinaryFunction::kMultiply) return ReduceFunction::kProduct;
  return function == BinaryFunction::kMaximum ? ReduceFunction::kMaximum : ReduceFunction::kMinimum;
}

Results hlo_reduce(Operator& op) {
  Builder& builder = op.builder();
  const auto& options = op.options<schema::HloReduceOptions>();
  const BinaryFunction function = reducing_body(op, options.body_subgraph());
  Value* reduced =
      builder.add(ops::Reduce{as_reduction(function), false},
                  {op.real_input(0), ops::integers(builder, hlo_list(options.axes()))});
  return op.encode(
      ops::binary(builder, function, reduced, ops::reshape(builder, op.real_input(1), {})));
}

/// An operand of a general product, and the parts that its axes play.
struct ProductSide {
  Value* x;
  Integers batch;
  Integers summed;
  Integers free = other_axes(joined(batch, summed), x->rank());

  Dims sizes(const Integers& axes) const {
    return ops::permute(ops::axis_sizes(x), Permutation(axes.begin(), axes.end()));
  }
  /// As [batch, rows, columns].
  Value* matrices(Builder& builder, const Integers& rows, const Integers& columns) const {
    Value* moved = formats::transpose(builder, x, joined(joined(batch, rows), columns));
    const Dims shape = {product(sizes(batch)), product(sizes(rows)), product(sizes(columns))};
    return builder.add(ops::Reshape{}, {moved, ops::sizes(builder, x, shape)});
  }
};

Results hlo_dot_general(Operator& op) {
  Builder& builder = op.builder();
  const auto& options = op.options<schema::HloDotOptions>();
  support(!op.input(0)->type().is_quantized() && !op.input(1)->type().is_quantized(),
          "quantised operands");
  const ProductSide a = {op.input(0), hlo_list(options.left_batch_axes()),
                         hlo_list(options.left_summed_axes())};
  const ProductSide b = {op.input(1), hlo_list(options.right_batch_axes()),
                         hlo_list(options.right_summed_axes())};
  require(may_be_equal(a.sizes(joined(a.batch, a.summed)), b.sizes(joined(b.batch, b.summed))) &&
              a.batch.size() == b.batch.size(),
          "the axes do not pair up in shapes {} and {}", to_string(a.x->shape()),
          to_string(b.x->shape()));
  Value* y = builder.add(ops::MatMul{}, {a.matrices(builder, a.free, a.summed),
                                         b.matrices(builder, b.summed, b.free)});
  Value* shape =
      builder.add(ops::Concat{0}, {ops::sizes(builder, a.x, a.sizes(joined(a.batch, a.free))),
                                   ops::sizes(builder, b.x, b.sizes(b.free))});
  return builder.add(ops::Reshape{}, {y, shape});
}

constexpr Rule kRules[] = {
    {"REDUCE_WINDOW", reduce_window},
    {"STABLEHLO_DOT_GENERAL", hlo_dot_general},
    {"STABLEHLO_REDUCE", hlo_reduce},
    {"STABLEHLO_REDUCE_WINDOW", hlo_reduce_window},
};

}  // namespace

std::span<const Rule> hlo_reduction_rules() { return kRules; }

}  // namespace sanderling::tflite
