// Operators that read at places that other tensors name. A negative index is an error.
#include "base/checked.h"
#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/rearrange.h"
#include "formats/tflite/rules.h"
#include "ops/movement.h"
#include "ops/quantize.h"

#include <algorithm>

namespace sanderling::tflite {
namespace {

Value* rows_at(Builder& builder, Value* table, Value* indices) {
  return builder.add(ops::Gather{0, ops::Bounds::kStrict}, {table, indices});
}

Results gather(Operator& op) {
  Builder& builder = op.builder();
  const auto& options = op.options<schema::GatherOptions>();
  Value* x = op.moved_input(0);
  Value* indices = op.plain_input(1);
  const int axis = ops::resolve_axis(options.axis(), x->rank());
  const int batch_axes = options.batch_axes() + (options.batch_axes() < 0 ? indices->rank() : 0);
  if (batch_axes == 0) return builder.add(ops::Gather{axis, ops::Bounds::kStrict}, {x, indices});
  require(batch_axes > 0 && batch_axes <= std::min(axis, indices->rank()) &&
              may_be_equal(std::span(x->shape()).first(batch_axes),
                           std::span(indices->shape()).first(batch_axes)),
          "{} batch axes do not fit shapes {} and {}", options.batch_axes(), to_string(x->shape()),
          to_string(indices->shape()));
  std::vector<Value*> grid = formats::index_grid(builder, x, axis);
  for (Value*& outer : grid) {
    outer = formats::with_trailing_axes(builder, outer, indices->rank() - batch_axes);
  }
  grid.push_back(ops::unsqueeze(builder, indices, formats::count_up(batch_axes, axis)));
  return formats::take(builder, x, grid, ops::Bounds::kStrict);
}

Results gather_nd(Operator& op) {
  return formats::gather_nd(op.builder(), op.moved_input(0), op.plain_input(1), 0,
                            ops::Bounds::kStrict);
}

/// Spreads the scales or zero points of the rows at `ids` so that they broadcast against those
/// rows.
Value* row_parameters(Builder& builder, const Value* table, Value* ids, const Tensor& list) {
  const Quantization& quantization = *table->encoding().quantization;
  if (quantization.block_size == 0) {
    support(quantization.axis == 0, "a table quantised along axis {}", quantization.axis);
    return formats::with_trailing_axes(builder, rows_at(builder, builder.constant(list), ids),
                                       table->rank() - 1);
  }
  support(table->rank() == 2 && quantization.axis == 1,
          "blocks that do not lie along a matrix's rows");
  const std::int64_t width = formats::fixed_size(table, 1, "a table");
  const Shape shape = {formats::fixed_size(table, 0, "a table"),
                       divide_up(width, quantization.block_size)};
  Value* blocks = formats::with_number(builder, BinaryFunction::kDivide,
                                       formats::range(builder, ops::integers(builder, {width})),
                                       static_cast<double>(quantization.block_size));
  return builder.add(ops::Gather{1},
                     {rows_at(builder, builder.constant(reshaped(list, shape)), ids), blocks});
}

/// The rows at `ids` as floats. The rest of a quantised table stays as it is.
Value* real_rows(Builder& builder, Value* table, Value* ids) {
  const std::shared_ptr<const Quantization>& quantization = table->encoding().quantization;
  if (!quantization) return rows_at(builder, table, ids);
  // Old files keep signed integers in a uint8 table, whose zero point is then 0.
  const auto is_zero = [](std::int32_t zero_point) { return zero_point == 0; };
  const bool is_symmetric = std::ranges::all_of(quantization->zero_points, is_zero);
  Value* rows = rows_at(builder, ops::reinterpret(builder, table, nullptr), ids);
  if (is_symmetric && rows->dtype() == DType::kUInt8)
    rows = formats::cast(builder, rows, DType::kInt8);
  if (table->encoding().is_per_tensor()) {
    return builder.add(ops::Dequantize{}, {ops::reinterpret(builder, rows, quantization)});
  }
  const auto parameters = [&](const auto& list) {
    Value* spread = row_parameters(builder, table, ids, make_tensor(list, {std::ssize(list)}));
    return formats::cast(builder, spread, DType::kFloat32);
  };
  rows = formats::cast(builder, rows, DType::kFloat32);
  if (!is_symmetric) {
    rows = ops::binary(builder, BinaryFunction::kSubtract, rows,
                       parameters(quantization->zero_points));
  }
  return ops::binary(builder, BinaryFunction::kMultiply, rows, parameters(quantization->scales));
}

Results embedding_lookup(Operator& op) {
  Builder& builder = op.builder();
  Value* ids = op.plain_input(0);
  formats::require_rank(ids, 1, "ids");
  if (op.input(1)->type().is_quantized() && is_float(op.result().dtype)) {
    return formats::cast(builder, real_rows(builder, op.input(1), ids), op.result().dtype);
  }
  return rows_at(builder, op.moved_input(1), ids);
}

/// The ids and weights are the entries of a sparse tensor, given by their coordinates and its
/// shape. The weighted rows of the entries along its last axis are combined.
Results embedding_lookup_sparse(Operator& op) {
  enum Combiner { kSum, kMean, kSumOverNorm };
  Builder& builder = op.builder();
  const int combiner = op.options<schema::SparseEmbeddingOptions>().combiner();
  support(combiner >= kSum && combiner <= kSumOverNorm, "combiner {}", combiner);
  Value* coordinates = op.plain_input(1);
  Value* weights = op.input(3);
  formats::require_rank(op.input(0), 1, "ids");
  formats::require_rank(coordinates, 2, "indices");
  formats::require_rank(weights, 1, "weights");
  const std::int64_t rank = formats::fixed_size(coordinates, 1, "indices");
  Value* sizes = formats::integer_list(builder, op.plain_input(2), rank, "sizes");
  // A first axis of size 1 gives every entry a group, even if the sparse tensor has only one axis.
  Value* groups = builder.add(ops::Pad{}, {coordinates, ops::integers(builder, {0, 1, 0, -1})});
  const auto sum_groups = [&](Value* entries) {
    Dims entry = ops::axis_sizes(entries);
    entry.erase(entry.begin());
    Value* shape = builder.add(ops::Concat{0},
                               {ops::integers(builder, {1}), ops::slice(builder, sizes, 0, 0, -1),
                                ops::sizes(builder, entries, entry)});
    Value* zeros =
        builder.add(ops::Expand{}, {formats::zero_element(builder, entries->encoding()), shape});
    return ops::squeeze(builder,
                        formats::scatter_nd(builder, zeros, groups, entries,
                                            {ops::Put::Function::kAdd, ops::Bounds::kStrict}),
                        {0});
  };
  Value* rows = real_rows(builder, op.input(4), op.plain_input(0));
  weights = formats::with_trailing_axes(builder, weights, rows->rank() - 1);
  Value* sums = sum_groups(ops::binary(builder, BinaryFunction::kMultiply, rows, weights));
  if (combiner == kSum) return sums;
  Value* squares = sum_groups(ops::binary(builder, BinaryFunction::kMultiply, weights, weights));
  Value* divisors = combiner == kMean ? sum_groups(weights)
                                      : formats::unary(builder, UnaryFunction::kSqrt, squares);
  Value* is_empty = formats::compare_with_number(builder, formats::Relation::kEqual, squares, 0);
  return formats::select(builder, is_empty, sums,
                         ops::binary(builder, BinaryFunction::kDivide, sums, divisors));
}

constexpr Rule kRules[] = {
    {"EMBEDDING_LOOKUP", embedding_lookup},
    {"EMBEDDING_LOOKUP_SPARSE", embedding_lookup_sparse},
    {"GATHER", gather},
    {"GATHER_ND", gather_nd},
};

}  // namespace

std::span<const Rule> lookup_rules() { return kRules; }

}  // namespace sanderling::tflite
