#include "formats/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/limits.h"
#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/norms.h"
#include "formats/refusals.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace sanderling::formats {
namespace {

using enum ops::Binary::Function;

constexpr double kHidden = -std::numeric_limits<double>::infinity();
constexpr int kLengthAxis = 2;

Value* swap_heads_and_length(Builder& builder, Value* x) {
  return transpose(builder, x, {0, 2, 1, 3});
}

Value* places_of(Builder& builder, Value* x) {
  return range(builder, x, ops::axis_sizes(x)[kLengthAxis]);
}

Value* cap_scores(Builder& builder, Value* scores, float softcap) {
  Value* scaled = with_number(builder, kDivide, scores, softcap);
  return with_number(builder, kMultiply, unary(builder, ops::Unary::Function::kTanh, scaled),
                     softcap);
}

Value* softmax_with_sinks(Builder& builder, Value* scores, Value* sinks) {
  Dims sizes = ops::axis_sizes(scores);
  sizes.back() = 1;
  sinks = with_trailing_axes(builder, flatten(builder, cast(builder, sinks, scores->dtype())), 2);
  Value* column = builder.add(ops::Expand{}, {sinks, ops::sizes(builder, scores, sizes)});
  Value* all = builder.add(ops::Softmax{3}, {builder.add(ops::Concat{3}, {scores, column})});
  return ops::slice(builder, all, 3, 0, -1);
}

}  // namespace

Value* unpack_heads(Builder& builder, Value* x, std::int64_t heads) {
  require_rank(x, 3, "input with packed heads");
  const Dims sizes = ops::axis_sizes(x);
  require(heads >= 1 && heads <= kMaxElements &&
              (!sizes[2].is_constant() || sizes[2].value() % heads == 0),
          "shape {} does not hold {} heads", to_string(x->shape()), heads);
  return ops::reshape(builder, x, {sizes[0], sizes[1], heads, floor_divide(sizes[2], heads)});
}

Value* split_heads(Builder& builder, Value* x, std::int64_t heads) {
  return swap_heads_and_length(builder, unpack_heads(builder, x, heads));
}

Value* merge_heads(Builder& builder, Value* x) {
  x = swap_heads_and_length(builder, x);
  const Dims sizes = ops::axis_sizes(x);
  return ops::reshape(builder, x, {sizes[0], sizes[1], sizes[2] * sizes[3]});
}

Value* repeat_heads(Builder& builder, Value* x, std::int64_t heads, int axis) {
  const std::int64_t own = fixed_size(x, axis, "heads");
  if (own == heads) return x;
  require(own > 0 && heads % own == 0, "{} heads cannot share {}", heads, own);
  Integers copies(x->rank() + 1, 1);
  copies[axis + 1] = heads / own;
  Value* repeated = builder.add(
      ops::Expand{}, {ops::unsqueeze(builder, x, {axis + 1}), ops::integers(builder, copies)});
  Dims sizes = ops::axis_sizes(x);
  sizes[axis] = heads;
  return builder.add(ops::Reshape{}, {repeated, ops::sizes(builder, x, sizes)});
}

Value* append_to_past(Builder& builder, Value* past, Value* x) {
  return past == nullptr ? x : builder.add(ops::Concat{kLengthAxis}, {past, x});
}

Value* rotate_pairs(Builder& builder, Value* x, Value* cosines, Value* sines, bool interleaved) {
  const int last = x->rank() - 1;
  const std::int64_t pairs = fixed_size(cosines, -1, "cosines");
  const std::int64_t size = fixed_size(x, last, "a head");
  require(fixed_size(sines, -1, "sines") == pairs && 2 * pairs <= size,
          "cosines {} and sines {} do not fit heads of size {}", to_string(cosines->shape()),
          to_string(sines->shape()), size);
  Value* turning = 2 * pairs == size ? x : ops::slice(builder, x, last, 0, 2 * pairs);
  const auto member = [&](std::int64_t which) {
    if (!interleaved) return ops::slice(builder, turning, last, which * pairs, (which + 1) * pairs);
    return builder.add(ops::Slice{},
                       {turning, ops::integers(builder, {which}), ops::integers(builder, {size}),
                        ops::integers(builder, {last}), ops::integers(builder, {2})});
  };
  const auto times = [&](Value* a, Value* b) { return ops::binary(builder, kMultiply, a, b); };
  Value* first = member(0);
  Value* second = member(1);
  Value* left = ops::binary(builder, kSubtract, times(first, cosines), times(second, sines));
  Value* right = ops::binary(builder, kAdd, times(first, sines), times(second, cosines));
  if (interleaved) {
    left = ops::unsqueeze(builder, left, {-1});
    right = ops::unsqueeze(builder, right, {-1});
  }
  // The reshape also rejects angles that would make x larger by broadcasting.
  Value* both = builder.add(ops::Concat{left->rank() - 1}, {left, right});
  Value* y =
      builder.add(ops::Reshape{}, {both, ops::sizes(builder, turning, ops::axis_sizes(turning))});
  if (turning == x) return y;
  return builder.add(ops::Concat{last}, {y, ops::slice(builder, x, last, 2 * pairs, size)});
}

AttentionMask::AttentionMask(Builder& builder, Value* queries, Value* keys)
    : builder_(builder), queries_(queries), keys_(keys) {
  require_rank(queries, 4, "queries");
  require_rank(keys, 4, "keys");
}

void AttentionMask::add(Value* bias) {
  if (bias == nullptr) return;
  require(bias->rank() >= 1 && bias->rank() <= 4, "a mask has shape {}", to_string(bias->shape()));
  bias = cast(builder_, bias,
              queries_->dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32);
  sum_ = sum_ == nullptr ? bias : ops::binary(builder_, kAdd, sum_, bias);
}

void AttentionMask::penalize_unless(Value* allowed, double penalty) {
  add(select(builder_, allowed, ops::scalar(builder_, 0, {}), ops::scalar(builder_, penalty, {})));
}

void AttentionMask::hide_unless(Value* allowed) { penalize_unless(allowed, kHidden); }

Value* AttentionMask::keys_before(Value* places) {
  return compare(builder_, Relation::kLess, places_of(builder_, keys_), for_each_entry(places));
}

Value* AttentionMask::query_places(Value* offset) {
  Value* places = with_trailing_axes(builder_, places_of(builder_, queries_), 1);
  return offset == nullptr ? places : ops::binary(builder_, kAdd, places, for_each_entry(offset));
}

void AttentionMask::limit_distance(Value* places, std::int64_t back, std::int64_t ahead) {
  Value* keys = places_of(builder_, keys_);
  const auto moved = [&](ops::Binary::Function function, std::int64_t distance) {
    if (distance == 0) return places;
    return with_number(builder_, function, places,
                       static_cast<double>(std::min(distance, kMaxElements)));
  };
  if (back >= 0)
    hide_unless(compare(builder_, Relation::kLessOrEqual, moved(kSubtract, back), keys));
  if (ahead >= 0) hide_unless(compare(builder_, Relation::kLessOrEqual, keys, moved(kAdd, ahead)));
}

Value* AttentionMask::for_each_entry(Value* list) {
  require(is_integer(list->dtype()), "lengths have type {}", to_string(list->dtype()));
  return with_trailing_axes(builder_, flatten(builder_, cast(builder_, list, DType::kInt64)), 3);
}

Value* attention_scores(Builder& builder, Value* queries, Value* keys, std::optional<float> scale) {
  require_rank(queries, 4, "queries");
  require_rank(keys, 4, "keys");
  queries = at_least_float32(builder, queries);
  keys = repeat_heads(builder, cast(builder, keys, queries->dtype()),
                      fixed_size(queries, 1, "queries"));
  const double factor =
      scale ? *scale : 1 / std::sqrt(static_cast<double>(fixed_size(queries, 3, "queries")));
  Value* products = builder.add(ops::MatMul{.transpose_b = true}, {queries, keys});
  return with_number(builder, kMultiply, products, factor);
}

Value* weigh_values(Builder& builder, Value* weights, Value* values) {
  require_rank(values, 4, "values");
  values = repeat_heads(builder, cast(builder, values, weights->dtype()),
                        fixed_size(weights, 1, "weights"));
  return builder.add(ops::MatMul{}, {weights, values});
}

Value* zero_if_blind(Builder& builder, Value* x, Value* mask) {
  Value* greatest = reduce(builder, ops::Reduce::Function::kMaximum, mask, {-1});
  return select(builder, compare_with_number(builder, Relation::kEqual, greatest, kHidden),
                ops::scalar(builder, 0, x->encoding()), x);
}

Attention attend(Builder& builder, Value* queries, Value* keys, Value* values,
                 const AttentionOptions& options) {
  Value* mask = options.mask;
  Value* scores = attention_scores(builder, queries, keys, options.scale);
  Value* capped = options.softcap > 0 ? cap_scores(builder, scores, options.softcap) : scores;
  Value* masked = mask == nullptr ? capped : ops::binary(builder, kAdd, capped, mask);
  Value* weights = options.sinks == nullptr ? builder.add(ops::Softmax{3}, {masked})
                                            : softmax_with_sinks(builder, masked, options.sinks);
  Value* output = weigh_values(builder, weights, values);
  if (mask != nullptr && options.zero_blind_queries) output = zero_if_blind(builder, output, mask);
  return {scores, capped, masked, weights, output};
}

}  // namespace sanderling::formats
