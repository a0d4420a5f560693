/// Attention, written in the graph's own operators. Unless a function says otherwise, a tensor has
/// the shape [batch, heads, length, size]. The batch and the length may vary from run to run.
#pragma once

#include <cstdint>
#include <optional>

#include "formats/decompose.h"

namespace sanderling::formats {

/// From [batch, length, heads * size] to [batch, length, heads, size].
Value* unpack_heads(Builder& builder, Value* x, std::int64_t heads);
/// From [batch, length, heads * size], and back to it.
Value* split_heads(Builder& builder, Value* x, std::int64_t heads);
Value* merge_heads(Builder& builder, Value* x);
/// Repeats each entry along the axis in place, until there are `heads`.
Value* repeat_heads(Builder& builder, Value* x, std::int64_t heads, int axis = 1);
/// The past, which may be null, and then x.
Value* append_to_past(Builder& builder, Value* past, Value* x);

/// Turns pairs of elements along the last axis of x through angles. The cosines and sines have one
/// element for each pair, and otherwise broadcast against x. A pair is two neighbours if
/// `interleaved`, and else one element from each half. Elements after the pairs stay as they are.
Value* rotate_pairs(Builder& builder, Value* x, Value* cosines, Value* sines, bool interleaved);

/// Collects the mask to add to the scores, which broadcasts to [batch, heads, queries, keys].
class AttentionMask {
 public:
  /// `keys` includes the past.
  AttentionMask(Builder& builder, Value* queries, Value* keys);

  /// Adds floats to the scores. Null adds nothing.
  void add(Value* bias);
  /// Adds `penalty` where the booleans are false.
  void penalize_unless(Value* allowed, double penalty);
  void hide_unless(Value* allowed);
  /// Whether each key lies before a place that is given as one integer for each batch entry.
  Value* keys_before(Value* places);
  /// Where the queries stand among the keys: query i at `offset + i`. The offset is one integer for
  /// all or one for each batch entry, or null for zero.
  Value* query_places(Value* offset);
  /// Hides keys further back or ahead of their query's place than these bounds. A negative bound is
  /// no bound.
  void limit_distance(Value* places, std::int64_t back, std::int64_t ahead);

  /// Null if there is nothing to add.
  Value* value() const { return sum_; }

 private:
  Value* for_each_entry(Value* list);

  Builder& builder_;
  Value* queries_;
  Value* keys_;
  Value* sum_ = nullptr;
};

struct AttentionOptions {
  std::optional<float> scale = {};  ///< By default, 1 / sqrt(size).
  float softcap = 0;                ///< If positive, scores become softcap * tanh(score / softcap).
  Value* mask = nullptr;            ///< From AttentionMask.
  /// A query whose keys are all hidden gives zeros, not NaN.
  bool zero_blind_queries = false;
  /// For each head, or one for all, the score of one more key whose value is zero.
  Value* sinks = nullptr;
};

/// The stages, in float32 or float64. Unless a softcap or sinks come between, they are a product, a
/// multiplication by a scalar, an addition, a softmax and a product: the form that passes fuse.
struct Attention {
  Value* scores;
  Value* capped;
  Value* masked;
  Value* weights;  ///< Blind queries have NaN here: see zero_if_blind().
  Value* output;
};

/// Keys and values may have fewer heads than the queries, of which each then serves a group.
Attention attend(Builder& builder, Value* queries, Value* keys, Value* values,
                 const AttentionOptions& options);
/// The first stage alone.
Value* attention_scores(Builder& builder, Value* queries, Value* keys, std::optional<float> scale);
/// The last stage alone, in the type of the weights.
Value* weigh_values(Builder& builder, Value* weights, Value* values);
/// Zeroes the rows of x for which the mask hides every key.
Value* zero_if_blind(Builder& builder, Value* x, Value* mask);

}  // namespace sanderling::formats
