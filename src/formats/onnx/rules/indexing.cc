// Operators that count, or read and write at places that other tensors name.
#include "formats/indexing.h"

#include <algorithm>
#include <optional>

#include "formats/logic.h"
#include "formats/onnx/rules.h"
#include "formats/rearrange.h"
#include "ops/movement.h"
#include "ops/search.h"

namespace sanderling::onnx {
namespace {

using formats::Relation;

Results range(Operator& op) {
  constexpr std::int64_t kFloatType = 1;
  const DType dtype = op.input(0)->dtype();
  const bool is_narrow = dtype == DType::kFloat16 || dtype == DType::kBFloat16;
  const std::int64_t stash_type = op.integer("stash_type", kFloatType);
  support(!is_narrow || element_size(to_dtype(stash_type)) >= sizeof(float), "stash_type {}",
          stash_type);
  return formats::range(op.builder(), op.input(0), op.input(1), op.input(2));
}

Results trilu(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* k = op.has_input(1) ? op.input(1) : ops::integers(builder, {0});
  Value* is_kept = formats::compare(
      builder, op.flag("upper", true) ? Relation::kGreaterOrEqual : Relation::kLessOrEqual,
      formats::diagonal_offsets(builder, x), formats::integer_list(builder, k, 1, "diagonal"));
  return formats::select(builder, is_kept, x, formats::zero_element(builder, x->encoding()));
}

Results eye_like(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  formats::require_rank(x, 2, "input");
  Value* is_one = formats::compare(builder, Relation::kEqual, formats::diagonal_offsets(builder, x),
                                   ops::integers(builder, {op.integer("k", 0)}));
  return formats::cast(builder, is_one,
                       op.has("dtype") ? to_dtype(op.integer("dtype")) : x->dtype());
}

Results one_hot(Operator& op) {
  Builder& builder = op.builder();
  Value* indices = formats::cast(builder, op.input(0), DType::kInt64);
  Value* depth = ops::reshape(builder, formats::cast(builder, op.input(1), DType::kInt64), {});
  Value* values = ops::reshape(builder, op.input(2), {2});
  indices =
      formats::select(builder, formats::compare_with_number(builder, Relation::kLess, indices, 0),
                      ops::binary(builder, BinaryFunction::kAdd, indices, depth), indices);
  return formats::one_hot(builder, indices, depth, op.axis(indices->rank() + 1, -1),
                          formats::part_at(builder, values, 0, 1),
                          formats::part_at(builder, values, 0, 0));
}

Results gather_elements(Operator& op) {
  Value* x = op.moved_input(0);
  return formats::gather_elements(op.builder(), x, op.input(1), op.axis(x->rank(), 0));
}

Results gather_nd(Operator& op) {
  const std::int64_t batch_axes = op.integer("batch_dims", 0);
  require(batch_axes >= 0 && batch_axes < op.input(1)->rank(), "batch_dims is {}", batch_axes);
  return formats::gather_nd(op.builder(), op.moved_input(0), op.input(1),
                            static_cast<int>(batch_axes));
}

/// The places that a scatter's indices name: elements along an axis or, without one, blocks.
struct ScatterTargets {
  Builder& builder;
  Value* indices;
  std::optional<int> axis = {};

  Value* read(Value* x) const {
    return axis ? formats::gather_elements(builder, x, indices, *axis)
                : formats::gather_nd(builder, x, indices);
  }
  Value* write(Value* x, Value* updates, ops::Put::Function function) const {
    return axis ? formats::scatter_elements(builder, x, indices, updates, *axis, {function})
                : formats::scatter_nd(builder, x, indices, updates, {function});
  }
};

/// The mean counts the element that was there, and rounds down for integers.
Value* scatter_mean(const ScatterTargets& targets, Value* x, Value* updates) {
  using enum BinaryFunction;
  constexpr auto kSum = ops::Put::Function::kAdd;
  Builder& builder = targets.builder;
  const DType dtype = x->dtype();
  support(is_float(dtype) || is_integer(dtype), "the mean of {}", to_string(dtype));
  const DType wide = is_float(dtype)           ? DType::kFloat64
                     : dtype == DType::kUInt64 ? dtype
                                               : DType::kInt64;
  x = formats::cast(builder, x, wide);
  updates = formats::cast(builder, updates, wide);
  Value* one = ops::scalar(builder, 1, {wide});
  Value* ones = builder.add(ops::Expand{}, {one, ops::sizes(builder, x, ops::axis_sizes(x))});
  Value* counts = targets.write(ones, one, kSum);
  if (is_float(dtype)) {
    Value* sums = targets.write(x, updates, kSum);
    return formats::cast(builder, ops::binary(builder, kDivide, sums, counts), dtype);
  }
  // Each integer is divided before it is added, so that no sum overflows.
  Value* update_counts = targets.read(counts);
  const auto sum_of = [&](BinaryFunction function) {
    Value* own = ops::binary(builder, function, x, counts);
    return targets.write(own, ops::binary(builder, function, updates, update_counts), kSum);
  };
  Value* carried = ops::binary(builder, kFloorDivide, sum_of(kModulo), counts);
  return formats::cast(builder, ops::binary(builder, kAdd, sum_of(kFloorDivide), carried), dtype);
}

Value* scatter(Operator& op, const ScatterTargets& targets) {
  using enum ops::Put::Function;
  Value* x = op.input(0);
  Value* updates = op.input(2);
  require(updates->dtype() == x->dtype(), "the updates' type is not the data's");
  if (op.text("reduction", "none") == "mean") return scatter_mean(targets, x, updates);
  const auto function = op.choice<ops::Put::Function>("reduction", {{"none", kReplace},
                                                                    {"add", kAdd},
                                                                    {"mul", kMultiply},
                                                                    {"max", kMaximum},
                                                                    {"min", kMinimum}});
  return targets.write(x, updates, function);
}

Results scatter_elements(Operator& op) {
  return scatter(op, {op.builder(), op.input(1), op.axis(op.input(0)->rank(), 0)});
}

Results scatter_nd(Operator& op) { return scatter(op, {op.builder(), op.input(1)}); }

Results tensor_scatter(Operator& op) {
  Builder& builder = op.builder();
  Value* cache = op.input(0);
  Value* update = op.input(1);
  formats::require_rank(update, cache->rank(), "update");
  const int axis = op.axis(cache->rank(), -2);
  require(axis > 0, "the sequence axis is the batch axis");
  std::vector<Value*> indices = formats::index_grid(builder, cache, axis + 1);
  indices[axis] = formats::range(builder, update, ops::axis_sizes(update)[axis]);
  if (op.has_input(2)) {
    formats::require_rank(op.input(2), 1, "write indices");
    indices[axis] = ops::binary(builder, BinaryFunction::kAdd, indices[axis],
                                formats::with_trailing_axes(builder, op.input(2), axis));
  }
  const auto bounds = op.choice<ops::Bounds>(
      "mode", {{"linear", ops::Bounds::kStrict}, {"circular", ops::Bounds::kWrap}});
  return formats::put(builder, cache, indices, update, {.bounds = bounds});
}

Results reverse_sequence(Operator& op) {
  Value* x = op.moved_input(0);
  return formats::reverse_sequences(op.builder(), x, op.input(1),
                                    ops::resolve_axis(op.integer("batch_axis", 1), x->rank()),
                                    ops::resolve_axis(op.integer("time_axis", 0), x->rank()));
}

Results top_k(Operator& op) {
  Builder& builder = op.builder();
  op.ignore({"sorted"});
  Value* x = op.input(0);
  Value* k = op.opset() < 10 ? ops::integers(builder, {op.integer("k")}) : op.input(1);
  const auto [values, places] =
      formats::top_k(builder, x, formats::integer_list(builder, k, 1, "k"), op.axis(x->rank(), -1),
                     op.flag("largest", true));
  return std::vector{values, places};
}

Results non_zero(Operator& op) {
  return formats::transpose_matrix(op.builder(), op.builder().add(ops::NonZero{}, {op.input(0)}));
}

/// Input 0 and its axis. Without an axis, the input is one row.
std::pair<Value*, int> input_along_axis(Operator& op) {
  Value* x = op.input(0);
  if (op.has("axis")) return {x, op.axis(x->rank())};
  return {formats::flatten(op.builder(), x), 0};
}

Results compress(Operator& op) {
  Builder& builder = op.builder();
  const auto [x, axis] = input_along_axis(op);
  formats::require_rank(op.input(1), 1, "condition");
  Value* places = formats::flatten(builder, builder.add(ops::NonZero{}, {op.input(1)}));
  return builder.add(ops::Gather{axis}, {x, places});
}

Results unique(Operator& op) {
  Builder& builder = op.builder();
  const auto [x, axis] = input_along_axis(op);
  Integers order = formats::count_up(0, x->rank());
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  Value* rows = formats::as_matrix(builder, formats::transpose(builder, x, order), 1);
  std::vector<Value*> results = builder.add_node(ops::Unique{op.flag("sorted", true)}, {rows});
  results.insert(results.begin(), builder.add(ops::Gather{axis}, {x, results[0]}));
  results.resize(std::min<std::size_t>(results.size(), op.output_count()));
  return results;
}

constexpr Rule kRules[] = {
    {"Compress", compress},
    {"EyeLike", eye_like},
    {"GatherElements", gather_elements},
    {"GatherND", gather_nd},
    {"NonZero", non_zero},
    {"OneHot", one_hot},
    {"Range", range},
    {"ReverseSequence", reverse_sequence},
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements},
    {"ScatterND", scatter_nd},
    {"TensorScatter", tensor_scatter},
    {"TopK", top_k},
    {"Trilu", trilu},
    {"Unique", unique},
};

}  // namespace

std::span<const Rule> indexing_rules() { return kRules; }

}  // namespace sanderling::onnx
