// Operators that count, search, or write at places that other tensors name.
#include "formats/indexing.h"

#include "formats/logic.h"
#include "formats/rearrange.h"
#include "formats/tflite/rules.h"
#include "ops/movement.h"
#include "ops/range.h"
#include "ops/search.h"

namespace sanderling::tflite {
namespace {

Results range(Operator& op) {
  return op.builder().add(ops::CountUp{.divides_in_float32 = true},
                          {op.plain_input(0), op.plain_input(1), op.plain_input(2)});
}

Results one_hot(Operator& op) {
  Value* indices = op.plain_input(0);
  const int axis =
      ops::resolve_axis(op.options<schema::OneHotOptions>().axis(), indices->rank() + 1);
  return formats::one_hot(op.builder(), indices, op.plain_input(1), axis, op.moved_input(2),
                          op.moved_input(3));
}

/// Like LiteRT, it adds stored integers, from 0, whatever their quantisation.
Results scatter_nd(Operator& op) {
  Builder& builder = op.builder();
  Value* updates = op.plain_input(1);
  Value* zeros = builder.add(
      ops::Expand{}, {formats::zero_element(builder, updates->encoding()), op.plain_input(2)});
  return formats::scatter_nd(builder, zeros, op.plain_input(0), updates,
                             {ops::Put::Function::kAdd, ops::Bounds::kStrict});
}

Results sparse_to_dense(Operator& op) {
  Builder& builder = op.builder();
  Value* indices = op.plain_input(0);
  if (indices->rank() < 2) {
    indices = ops::reshape(builder, indices, {product(ops::axis_sizes(indices)), 1});
  }
  Value* background =
      builder.add(ops::Expand{}, {ops::reshape(builder, op.moved_input(3), {}), op.plain_input(1)});
  return formats::scatter_nd(builder, background, indices, op.moved_input(2),
                             {.bounds = ops::Bounds::kStrict});
}

/// Like LiteRT, it fills with the stored integer 0, whatever the zero point.
Results matrix_diag(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.plain_input(0);
  Value* places = formats::coordinates(builder, x, ops::resolve_axis(-1, x->rank()));
  Value* is_diagonal = formats::compare(builder, formats::Relation::kEqual, places,
                                        formats::with_trailing_axes(builder, places, 1));
  return formats::select(builder, is_diagonal, formats::with_trailing_axes(builder, x, 1),
                         formats::zero_element(builder, x->encoding()));
}

Results matrix_set_diag(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.moved_input(0);
  require(x->rank() >= 2, "shape {} is not that of a matrix", to_string(x->shape()));
  const Dims sizes = ops::axis_sizes(x);
  std::vector<Value*> indices = formats::index_grid(builder, x, x->rank() - 1);
  indices.back() = formats::range(builder, x, minimum(sizes[x->rank() - 2], sizes.back()));
  indices.push_back(indices.back());
  return formats::put(builder, x, indices, op.moved_input(1));
}

Results reverse_sequence(Operator& op) {
  const auto& options = op.options<schema::ReverseSequenceOptions>();
  Value* x = op.moved_input(0);
  return formats::reverse_sequences(op.builder(), x, op.plain_input(1),
                                    ops::resolve_axis(options.batch_axis(), x->rank()),
                                    ops::resolve_axis(options.sequence_axis(), x->rank()));
}

Results top_k(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.moved_input(0);
  const auto [values, places] =
      formats::top_k(builder, x, formats::integer_list(builder, op.plain_input(1), 1, "k"),
                     ops::resolve_axis(-1, x->rank()));
  return std::vector{values, formats::cast(builder, places, op.result(1).dtype)};
}

Results where(Operator& op) { return op.builder().add(ops::NonZero{}, {op.plain_input(0)}); }

Results unique(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.moved_input(0);
  const std::vector<Value*> found =
      builder.add_node(ops::Unique{.sorted = false}, {formats::with_trailing_axes(builder, x, 1)});
  return std::vector{builder.add(ops::Gather{0}, {x, found[0]}),
                     formats::cast(builder, found[1], op.result(1).dtype)};
}

constexpr Rule kRules[] = {
    {"MATRIX_DIAG", matrix_diag},
    {"MATRIX_SET_DIAG", matrix_set_diag},
    {"ONE_HOT", one_hot},
    {"RANGE", range},
    {"REVERSE_SEQUENCE", reverse_sequence},
    {"SCATTER_ND", scatter_nd},
    {"SPARSE_TO_DENSE", sparse_to_dense},
    {"TOPK_V2", top_k},
    {"UNIQUE", unique},
    {"WHERE", where},
};

}  // namespace

std::span<const Rule> indexing_rules() { return kRules; }

}  // namespace sanderling::tflite
