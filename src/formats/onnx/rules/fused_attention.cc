// The attention operators that ONNX Runtime's transformer optimiser and model builder leave.

#include "formats/attention.h"
#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/onnx/rules/shared.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace sanderling::onnx {
namespace {

using enum BinaryFunction;
using formats::Relation;

/// Each is [batch, heads, length, size].
struct Heads {
  Value* queries;
  Value* keys;
  Value* values;
};

void refuse_inputs_from(Operator& op, int first) {
  for (int index = first; index < op.input_count(); ++index) {
    support(!op.has_input(index), "its optional input {}", index);
  }
}

/// Here a scale of 0 stands for the default.
std::optional<float> nonzero_scale(Operator& op) {
  const float scale = op.real("scale", 0);
  return scale == 0 ? std::nullopt : std::optional(scale);
}

/// The length of x, as a list of one.
Value* sequence_length(Builder& builder, Value* x) {
  return ops::sizes(builder, x, {ops::axis_sizes(x)[2]});
}

/// The keys within bounds. The list holds an end for each batch entry, and then perhaps a start for
/// each, which only the run's sizes may tell.
Value* keys_within(Builder& builder, formats::AttentionMask& mask, Value* list, Value* queries) {
  const Dim& entries = queries->shape()[0];
  const Dim& length = list->shape()[0];
  if (length == entries) return mask.keys_before(list);
  support(!provably_differ(length, entries) || !provably_differ(length, entries * 2),
          "a mask of shape {}", to_string(list->shape()));
  Value* rows = builder.add(
      ops::Reshape{}, {list, ops::sizes(builder, queries, {-1, ops::axis_sizes(queries)[0]})});
  const Dims sizes = ops::axis_sizes(rows);
  Value* zeros = builder.add(ops::Expand{}, {ops::scalar(builder, 0, list->encoding()),
                                             ops::sizes(builder, rows, {2 - sizes[0], sizes[1]})});
  Value* bounds = builder.add(ops::Concat{0}, {rows, zeros});
  Value* before_end = mask.keys_before(formats::part_at(builder, bounds, 0, 0));
  Value* before_start = mask.keys_before(formats::part_at(builder, bounds, 0, 1));
  return formats::logical_and(builder, before_end, formats::logical_not(builder, before_start));
}

/// The keys that are no padding, from lengths or from ones and zeros.
Value* unpadded_keys(Builder& builder, formats::AttentionMask& mask, Value* padding,
                     Value* queries) {
  support(padding->rank() >= 1 && padding->rank() <= 3, "a mask of shape {}",
          to_string(padding->shape()));
  if (padding->rank() == 1) return keys_within(builder, mask, padding, queries);
  Value* kept = formats::compare_with_number(builder, Relation::kGreater, padding, 0);
  return ops::unsqueeze(builder, kept, padding->rank() == 2 ? Integers{1, 2} : Integers{1});
}

/// Queries follow the past. ONNX Runtime lets the last one see every key, which matters if there
/// are more new keys than queries.
Value* causal_places(Builder& builder, formats::AttentionMask& mask, const Heads& heads,
                     Value* past_keys) {
  Value* last =
      formats::with_number(builder, kSubtract, sequence_length(builder, heads.queries), 1);
  Value* is_last = formats::compare(builder, Relation::kEqual, mask.query_places(nullptr), last);
  return formats::select(
      builder, is_last, sequence_length(builder, heads.keys),
      mask.query_places(past_keys ? sequence_length(builder, past_keys) : nullptr));
}

/// The keys and values include the past. The last three arguments may be null.
Value* attend_with_padding(Operator& op, const Heads& heads, Value* past_keys, Value* padding,
                           Value* bias) {
  Builder& builder = op.builder();
  formats::AttentionMask mask(builder, heads.queries, heads.keys);
  const float penalty = op.real("mask_filter_value", -10000);
  if (padding != nullptr) {
    mask.penalize_unless(unpadded_keys(builder, mask, padding, heads.queries), penalty);
  }
  mask.add(bias);
  if (op.flag("unidirectional")) {
    mask.limit_distance(causal_places(builder, mask, heads, past_keys), -1, 0);
  }
  const formats::Attention stages =
      formats::attend(builder, heads.queries, heads.keys, heads.values,
                      {.scale = nonzero_scale(op), .mask = mask.value()});
  return formats::merge_heads(builder,
                              formats::cast(builder, stages.output, heads.queries->dtype()));
}

/// Self-attention on queries, keys and values that lie side by side in `packed`. The past and the
/// second result stack keys on values.
Results attend_to_projection(Operator& op, Value* packed, Value* past, Value* padding,
                             Value* bias) {
  Builder& builder = op.builder();
  support(!op.flag("do_rotary"), "do_rotary");
  support(!op.flag("past_present_share_buffer"), "past_present_share_buffer");
  op.ignore({"rotary_embedding_dim"});
  formats::require_rank(packed, 3, "input");
  const std::int64_t third = formats::fixed_size(packed, 2, "weights") / 3;
  const Integers widths = op.integers("qkv_hidden_sizes", Integers(3, third));
  require(widths.size() == 3, "there are {} hidden sizes", widths.size());
  std::vector<Value*> parts = formats::split(builder, packed, 2, widths);
  for (Value*& part : parts) part = formats::split_heads(builder, part, op.integer("num_heads"));

  Heads heads{parts[0], parts[1], parts[2]};
  Value* past_keys = nullptr;
  if (past != nullptr) {
    formats::require_rank(past, 5, "past");
    past_keys = formats::part_at(builder, past, 0, 0);
    heads.keys = formats::append_to_past(builder, past_keys, heads.keys);
    heads.values =
        formats::append_to_past(builder, formats::part_at(builder, past, 0, 1), heads.values);
  }
  Value* y = attend_with_padding(op, heads, past_keys, padding, bias);
  if (!op.uses_output(1)) return y;
  return std::vector{y, builder.add(ops::Concat{0}, {ops::unsqueeze(builder, heads.keys, {0}),
                                                     ops::unsqueeze(builder, heads.values, {0})})};
}

Results projected_attention(Operator& op) {
  refuse_inputs_from(op, 6);
  formats::require_rank(op.input(1), 2, "weights");
  Value* packed = op.builder().add(ops::MatMul{}, {op.input(0), op.input(1), op.optional_input(2)});
  return attend_to_projection(op, packed, op.optional_input(4), op.optional_input(3),
                              op.optional_input(5));
}

Results quantized_attention(Operator& op) {
  formats::require_rank(op.input(1), 2, "weights");
  Operator product(op.scope(), op.node(),
                   {op.encoded_input(0), op.encoded_input(1), op.input(3), op.input(4),
                    op.optional_input(6), op.optional_input(7), op.input(2)});
  Value* packed = find_rule("com.microsoft.MatMulIntegerToFloat")->import(product).values.front();
  return attend_to_projection(op, packed, op.optional_input(8), op.optional_input(5), nullptr);
}

Results multi_head_attention(Operator& op) {
  Builder& builder = op.builder();
  refuse_inputs_from(op, 8);
  support(op.input(0)->rank() == 3 && op.has_input(2), "packed queries, keys or values");
  require(op.has_input(6) == op.has_input(7), "it has only one of the past keys and values");
  std::vector<Value*> biases(3);
  if (op.has_input(3)) {
    const std::int64_t width = formats::fixed_size(op.input(0), 2, "queries");
    formats::require_rank(op.input(3), 1, "bias");
    biases = formats::split(builder, op.input(3), 0, {width, width, -1});
  }
  const auto part = [&](int index) {
    Value* x = op.input(index);
    if (x->rank() == 4) return x;  // A cache, which has had its bias.
    if (biases[index] != nullptr) x = ops::binary(builder, kAdd, x, biases[index]);
    return formats::split_heads(builder, x, op.integer("num_heads"));
  };
  const Heads heads{part(0), formats::append_to_past(builder, op.optional_input(6), part(1)),
                    formats::append_to_past(builder, op.optional_input(7), part(2))};
  Value* y = attend_with_padding(op, heads, op.optional_input(6), op.optional_input(4),
                                 op.optional_input(5));
  return std::vector{y, heads.keys, heads.values};
}

Heads grouped_heads(Operator& op) {
  Builder& builder = op.builder();
  const std::int64_t count = op.integer("num_heads");
  const std::int64_t shared = op.integer("kv_num_heads");
  if (op.has_input(1)) {
    return {formats::split_heads(builder, op.input(0), count),
            formats::split_heads(builder, op.input(1), shared),
            formats::split_heads(builder, op.input(2), shared)};
  }
  const std::int64_t width = formats::fixed_size(op.input(0), -1, "queries");
  require(shared >= 1 && shared <= count && count <= width, "{} heads share {}", count, shared);
  Value* all = formats::split_heads(builder, op.input(0), count + 2 * shared);
  const std::vector<Value*> parts = formats::split(builder, all, 1, {count, shared, shared});
  return {parts[0], parts[1], parts[2]};
}

/// Where GroupQueryAttention's new tokens go in a cache that may have room to spare. All is int64.
struct CacheLayout {
  Value* capacity;   ///< A list of one: the length of the new cache.
  Value* is_prompt;  ///< A boolean list of one: whether there is nothing but the new tokens.
  Value* ends;       ///< For each batch entry, the tokens that count, new ones included.
  Value* offsets;    ///< For each batch entry, the place of the first new token.
};

CacheLayout cache_layout(Operator& op, Value* queries) {
  Builder& builder = op.builder();
  const auto list = [&](int index) {
    return formats::cast(builder, formats::flatten(builder, op.input(index)), DType::kInt64);
  };
  Value* length = sequence_length(builder, queries);
  Value* total = ops::reshape(builder, list(6), {1});
  Value* capacity = total;
  if (op.has_input(3)) {
    formats::require_rank(op.input(3), 4, "past keys");
    capacity = ops::binary(builder, kMaximum, total, sequence_length(builder, op.input(3)));
  }
  Value* is_prompt = formats::compare(builder, Relation::kEqual, total, length);
  Value* ends = formats::with_number(builder, kAdd, list(5), 1);
  Value* offsets = formats::select(builder, is_prompt, ops::integers(builder, {0}),
                                   ops::binary(builder, kSubtract, ends, length));
  // Looking each offset up among those that fit fails the run on any other.
  Value* spare = ops::binary(builder, kSubtract, capacity, length);
  Value* fitting = formats::range(builder, formats::with_number(builder, kAdd, spare, 1));
  return {capacity, is_prompt, ends,
          formats::take(builder, fitting, {offsets}, ops::Bounds::kStrict)};
}

/// For each batch entry, the past up to its offset, then x, then zeros.
Value* fill_cache(Builder& builder, Value* past, Value* x, const CacheLayout& layout) {
  Dims sizes = ops::axis_sizes(x);
  sizes[2] = 1;
  Value* zeros = builder.add(
      ops::Expand{}, {ops::scalar(builder, 0, x->encoding()), ops::sizes(builder, x, sizes)});
  // The past comes last, so that reading beyond it fails the run.
  std::vector<Value*> pieces = {x, zeros};
  if (past != nullptr) pieces.push_back(past);
  Value* source = builder.add(ops::Concat{2}, pieces);

  Value* length = sequence_length(builder, x);
  Value* places = formats::range(builder, layout.capacity);
  Value* in_x = ops::binary(builder, kSubtract, places,
                            formats::with_trailing_axes(builder, layout.offsets, 2));
  Value* in_past =
      ops::binary(builder, kAdd, places, formats::with_number(builder, kAdd, length, 1));
  Value* rows =
      formats::select(builder, formats::compare_with_number(builder, Relation::kLess, in_x, 0),
                      in_past, ops::binary(builder, kMinimum, in_x, length));
  Value* entries = formats::with_trailing_axes(builder, formats::range(builder, x, sizes[0]), 2);
  Value* heads = formats::with_trailing_axes(builder, formats::range(builder, x, sizes[1]), 1);
  return formats::take(builder, source, {entries, heads, rows}, ops::Bounds::kStrict);
}

/// The positions of the new tokens, as [batch, length].
Value* new_positions(Operator& op, const CacheLayout& layout, Value* queries) {
  Builder& builder = op.builder();
  Value* steps = formats::range(builder, queries, ops::axis_sizes(queries)[2]);
  Value* given = op.optional_input(9);
  if (given == nullptr) {
    return ops::binary(builder, kAdd, formats::with_trailing_axes(builder, layout.offsets, 1),
                       steps);
  }
  formats::require_rank(given, 2, "positions");
  // A prompt counts on from the very first position, whatever the others are.
  Value* first = formats::part_at(builder, formats::flatten(builder, given), 0, 0);
  return formats::select(builder, layout.is_prompt, ops::binary(builder, kAdd, first, steps),
                         given);
}

void rotate_queries_and_keys(Operator& op, const CacheLayout& layout, Heads& heads) {
  Builder& builder = op.builder();
  Value* positions = ops::unsqueeze(builder, new_positions(op, layout, heads.queries), {1});
  for (const int table : {7, 8}) formats::require_rank(op.input(table), 2, "cosines and sines");
  Value* cosines = formats::take(builder, op.input(7), {positions}, ops::Bounds::kStrict);
  Value* sines = formats::take(builder, op.input(8), {positions}, ops::Bounds::kStrict);
  const bool interleaved = op.flag("rotary_interleaved");
  heads.queries = formats::rotate_pairs(builder, heads.queries, cosines, sines, interleaved);
  heads.keys = formats::rotate_pairs(builder, heads.keys, cosines, sines, interleaved);
}

void refuse_special_caches(Operator& op) {
  refuse_inputs_from(op, 12);
  support(!op.flag("sliding_window_cache"), "sliding_window_cache");
  support(op.text("k_quant_type", "NONE") == "NONE" && op.text("v_quant_type", "NONE") == "NONE",
          "a quantised cache");
  // These only matter with an input or output that is refused.
  op.ignore(
      {"kv_cache_bit_width", "q_norm_epsilon", "k_norm_epsilon", "qk_norm_epsilon", "qk_output"});
}

Value* grouped_mask(Operator& op, const CacheLayout& layout, const Heads& heads) {
  Builder& builder = op.builder();
  formats::AttentionMask mask(builder, heads.queries, heads.keys);
  mask.hide_unless(mask.keys_before(layout.ends));
  const std::int64_t window = op.integer("local_window_size", -1);
  support(window != 0, "local_window_size 0");
  mask.limit_distance(mask.query_places(layout.offsets), window > 0 ? window - 1 : -1,
                      op.flag("causal", true) ? 0 : -1);
  if (op.has_input(10)) {
    Value* bias = op.input(10);
    formats::require_rank(bias, 4, "bias");
    Value* spare = ops::binary(builder, kSubtract, layout.capacity,
                               ops::sizes(builder, bias, {ops::axis_sizes(bias)[3]}));
    Value* pads = builder.add(ops::Concat{0}, {ops::integers(builder, Integers(7)), spare});
    mask.add(builder.add(ops::Pad{}, {bias, pads}));
  }
  return mask.value();
}

Results group_query_attention(Operator& op) {
  Builder& builder = op.builder();
  refuse_special_caches(op);
  op.ignore({"rotary_interleaved"});
  require(op.has_input(3) == op.has_input(4), "it has only one of the past keys and values");
  Heads heads = grouped_heads(op);
  const CacheLayout layout = cache_layout(op, heads.queries);
  if (op.flag("do_rotary")) rotate_queries_and_keys(op, layout, heads);
  heads.keys = fill_cache(builder, op.optional_input(3), heads.keys, layout);
  heads.values = fill_cache(builder, op.optional_input(4), heads.values, layout);

  formats::AttentionOptions options{.scale = nonzero_scale(op),
                                    .softcap = op.real("softcap", 0),
                                    .mask = grouped_mask(op, layout, heads),
                                    .zero_blind_queries = op.integer("local_window_size", -1) > 0,
                                    .sinks = op.optional_input(11)};
  if (op.integer("smooth_softmax", 0) == 1 && options.sinks == nullptr) {
    options.sinks = ops::scalar(builder, 0, {});
  }
  Value* y = formats::attend(builder, heads.queries, heads.keys, heads.values, options).output;
  y = formats::merge_heads(builder, formats::cast(builder, y, heads.queries->dtype()));
  return std::vector{y, heads.keys, heads.values};
}

constexpr Rule kRules[] = {
    {"com.microsoft.Attention", projected_attention},
    {"com.microsoft.GroupQueryAttention", group_query_attention},
    {"com.microsoft.MultiHeadAttention", multi_head_attention},
    {"com.microsoft.QAttention", quantized_attention},
};

}  // namespace

std::span<const Rule> fused_attention_rules() { return kRules; }

}  // namespace sanderling::onnx
