// Operators that count, or read and write at places that other tensors name.
#include "formats/indexing.h"

#include <algorithm>

#include "formats/logic.h"
#include "formats/openvino/constants.h"
#include "formats/openvino/rules.h"
#include "formats/random.h"
#include "formats/rearrange.h"
#include "ops/along_axis.h"
#include "ops/movement.h"
#include "ops/search.h"

namespace sanderling::openvino {
namespace {

using PutFunction = ops::Put::Function;

/// The order of axes in which those from `middle` up to `end` come before those from `first`.
Integers rotated_axes(int rank, int first, int middle, int end) {
  Integers order = formats::count_up(0, rank);
  std::rotate(order.begin() + first, order.begin() + middle, order.begin() + end);
  return order;
}

Results gather(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* indices = op.indices(1);
  const int axis = op.axis_input(2, x->rank());
  std::int64_t given = op.data().integer("batch_dims", 0);
  if (given < 0) given += indices->rank();
  require(given >= 0 && given <= std::min(axis, indices->rank()), "batch_dims is {}", given);
  const int batch = static_cast<int>(given);
  if (batch == 0) return builder.add(ops::Gather{axis}, {x, indices});

  std::vector<Value*> places(batch + 1, indices);
  for (int i = 0; i < batch; ++i) places[i] = formats::coordinates(builder, indices, i);
  x = formats::transpose(builder, x, rotated_axes(x->rank(), batch, axis, axis + 1));
  Value* y = formats::take(builder, x, places);
  const int taken = indices->rank();
  return formats::transpose(builder, y,
                            rotated_axes(y->rank(), batch, taken, taken + axis - batch));
}

Results gather_elements(Operator& op) {
  Value* x = op.input(0);
  return formats::gather_elements(op.builder(), x, op.indices(1), op.axis(x->rank(), 0));
}

Results gather_nd(Operator& op) {
  const std::int64_t batch = op.data().integer("batch_dims", 0);
  require(batch >= 0 && batch < op.input(1)->rank(), "batch_dims is {}", batch);
  Value* y = formats::gather_nd(op.builder(), op.input(0), op.indices(1), static_cast<int>(batch));
  if (op.opset() >= 8 || batch <= 1) return y;
  // The older version merges the batch axes.
  Dims sizes = ops::axis_sizes(y);
  sizes[0] = product(std::span(sizes).first(batch));
  sizes.erase(sizes.begin() + 1, sizes.begin() + batch);
  return ops::reshape(op.builder(), y, sizes);
}

PutFunction read_reduction(const Operator& op) {
  return op.data().choice<PutFunction>("reduction", {{"none", PutFunction::kReplace},
                                                     {"sum", PutFunction::kAdd},
                                                     {"sub", PutFunction::kAdd},
                                                     {"prod", PutFunction::kMultiply},
                                                     {"max", PutFunction::kMaximum},
                                                     {"min", PutFunction::kMinimum}});
}

Results scatter_update(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* indices = op.indices(1);
  const int axis = op.axis_input(3, x->rank());
  std::vector<Value*> places = formats::index_grid(builder, x, axis);
  for (Value*& place : places) place = formats::with_trailing_axes(builder, place, indices->rank());
  places.push_back(indices);
  return formats::put(builder, x, places, op.input(2));
}

Results scatter_nd(Operator& op) {
  Value* updates = op.input(2);
  if (is_one_of(op.data().text("reduction", ""), {"sub"}))
    updates = formats::unary(op.builder(), UnaryFunction::kNegate, updates);
  return formats::scatter_nd(op.builder(), op.input(0), op.indices(1), updates,
                             {read_reduction(op)});
}

Results scatter_elements(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* indices = op.indices(1);
  Value* updates = op.input(2);
  const int axis = op.axis_input(3, x->rank());
  const PutFunction function = read_reduction(op);
  if (!op.data().flag("use_init_val", true) && function != PutFunction::kReplace) {
    // What is written to starts from a value that changes nothing: for extremes, any update.
    const bool is_extreme = function == PutFunction::kMaximum || function == PutFunction::kMinimum;
    Value* neutral = ops::scalar(builder, function == PutFunction::kAdd ? 0 : 1, x->encoding());
    x = formats::scatter_elements(builder, x, indices, is_extreme ? updates : neutral, axis);
  }
  return formats::scatter_elements(builder, x, indices, updates, axis, {function});
}

Results count_in_steps(Operator& op) {
  Builder& builder = op.builder();
  const DType dtype = op.opset() < 4 ? op.input(0)->dtype() : op.dtype("output_type");
  const auto operand = [&](int index) {
    return ops::reshape(builder, formats::cast(builder, op.input(index), dtype), {});
  };
  return formats::range(builder, operand(0), operand(1), operand(2));
}

Results one_hot(Operator& op) {
  Builder& builder = op.builder();
  Value* indices = op.indices(0);
  Value* depth = ops::reshape(builder, op.indices(1), {});
  if (op.data().choice<bool>("negative_indices_mode",
                             {{"ignore_negative", false}, {"normalize", true}})) {
    Value* is_negative =
        formats::compare_with_number(builder, formats::Relation::kLess, indices, 0);
    indices = formats::select(builder, is_negative,
                              ops::binary(builder, BinaryFunction::kAdd, indices, depth), indices);
  }
  return formats::one_hot(builder, indices, depth, op.axis(indices->rank() + 1), op.input(2),
                          op.input(3));
}

Results eye(Operator& op) {
  Builder& builder = op.builder();
  Value* rows = formats::with_trailing_axes(builder, formats::range(builder, op.list(0)), 1);
  Value* offsets =
      ops::binary(builder, BinaryFunction::kSubtract, formats::range(builder, op.list(1)), rows);
  Value* is_one = formats::compare(builder, formats::Relation::kEqual, offsets,
                                   formats::integer_list(builder, op.list(2), 1, "diagonal"));
  Value* y = formats::cast(builder, is_one, op.dtype("output_type"));
  if (!op.has_input(3)) return y;
  Value* sizes = builder.add(ops::Concat{0}, {op.list(3), ops::integers(builder, {1, 1})});
  return builder.add(ops::Expand{}, {y, sizes});
}

Results top_k(Operator& op) {
  Builder& builder = op.builder();
  op.data().ignore({"stable"});
  Value* x = op.input(0);
  const int axis = op.axis(x->rank());
  Value* k = ops::binary(builder, BinaryFunction::kMinimum,
                         formats::integer_list(builder, op.list(1), 1, "k"),
                         ops::sizes(builder, x, {ops::axis_sizes(x)[axis]}));
  const bool greatest = op.data().choice<bool>("mode", {{"max", true}, {"min", false}});
  // Converters write an argmax as the top 1.
  Value* places = sole_number(op.input(1)) == 1 ? builder.add(ops::FindExtreme{axis, greatest}, {x})
                                                : builder.add(ops::TopK{axis, greatest}, {x, k});
  if (op.data().choice<bool>("sort", {{"value", false}, {"none", false}, {"index", true}}))
    places = formats::top_k(builder, places, k, axis, /*greatest=*/false).first;
  Value* values = formats::gather_elements(builder, x, places, axis);
  return std::vector{values, formats::cast(builder, places, op.dtype("index_element_type", "i32"))};
}

Results non_zero(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0)->rank() == 0 ? formats::flatten(builder, op.input(0)) : op.input(0);
  Value* places = formats::transpose_matrix(builder, builder.add(ops::NonZero{}, {x}));
  return formats::cast(builder, places, op.dtype("output_type", "i64"));
}

Results bucketize(Operator& op) {
  Builder& builder = op.builder();
  Value* x = formats::cast(builder, op.input(0), DType::kFloat64);
  Value* bounds = formats::cast(builder, op.input(1), DType::kFloat64);
  formats::require_rank(bounds, 1, "boundaries");
  Value* buckets = nullptr;
  if (op.data().flag("with_right_bound", true)) {
    // All boundaries, less those that an element is not above.
    const auto negated = [&](Value* y) {
      return formats::unary(builder, UnaryFunction::kNegate, y);
    };
    Value* others = builder.add(ops::Bucketize{},
                                {negated(x), negated(formats::reverse(builder, bounds, {0}))});
    Value* all = ops::reshape(builder, ops::sizes(builder, bounds, ops::axis_sizes(bounds)), {});
    buckets = ops::binary(builder, BinaryFunction::kSubtract, all, others);
  } else {
    buckets = builder.add(ops::Bucketize{}, {x, bounds});
  }
  return formats::cast(builder, buckets, op.dtype("output_type", "i64"));
}

Results random_uniform(Operator& op) {
  Builder& builder = op.builder();
  op.data().ignore({"alignment"});
  const DType dtype = op.dtype("output_type");
  support(is_float(dtype), "random {}", to_string(dtype));
  const std::uint64_t seed =
      std::hash<std::string_view>()(op.data().text("global_seed", "0")) * 31 +
      std::hash<std::string_view>()(op.data().text("op_seed", "0"));
  const bool has_seed =
      op.data().text("global_seed", "0") != "0" || op.data().text("op_seed", "0") != "0";
  Value* y = formats::random(builder, formats::Distribution::kUniform, dtype, op.list(0),
                             has_seed ? formats::Seed(seed) : std::nullopt);
  Value* lowest = ops::reshape(builder, op.input(1), {});
  Value* width = ops::binary(builder, BinaryFunction::kSubtract,
                             ops::reshape(builder, op.input(2), {}), lowest);
  return ops::binary(builder, BinaryFunction::kAdd,
                     ops::binary(builder, BinaryFunction::kMultiply, y, width), lowest);
}

constexpr Rule kRules[] = {
    {"Bucketize", bucketize},
    {"Eye", eye},
    {"Gather", gather},
    {"GatherElements", gather_elements},
    {"GatherND", gather_nd},
    {"NonZero", non_zero},
    {"OneHot", one_hot},
    {"RandomUniform", random_uniform},
    {"Range", count_in_steps},
    {"ScatterElementsUpdate", scatter_elements},
    {"ScatterNDUpdate", scatter_nd},
    {"ScatterUpdate", scatter_update},
    {"TopK", top_k},
};

}  // namespace

std::span<const Rule> indexing_rules() { return kRules; }

}  // namespace sanderling::openvino
