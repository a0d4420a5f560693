// The standard domain's attention, and rotary embeddings.
#include "formats/attention.h"

#include <limits>

#include "formats/indexing.h"
#include "formats/norms.h"
#include "formats/onnx/rules.h"
#include "formats/onnx/subgraph.h"
#include "ops/movement.h"
#include "ops/shape.h"
#include "ops/softmax.h"

namespace sanderling::onnx {
namespace {

std::optional<float> stated_scale(Operator& op) {
  return op.has("scale") ? std::optional(op.real("scale")) : std::nullopt;
}

/// The size of an axis, as a list of one.
Value* axis_length(Builder& builder, Value* x, int axis) {
  return ops::sizes(builder, x, {ops::axis_sizes(x)[axis]});
}

/// A mask may stop short of the last keys, which it then hides.
Value* lengthen_mask(Builder& builder, Value* mask, Value* keys) {
  require(mask->rank() >= 1, "the mask has no axis");
  const int last = mask->rank() - 1;
  if (mask->shape()[last] == keys->shape()[2]) return mask;
  Value* missing = ops::binary(builder, BinaryFunction::kSubtract, axis_length(builder, keys, 2),
                               axis_length(builder, mask, last));
  // A mask that is too long stays so, and is rejected when it is added.
  missing = formats::with_number(builder, BinaryFunction::kMaximum, missing, 0);
  Value* pads =
      builder.add(ops::Concat{0}, {ops::integers(builder, Integers(2 * last + 1)), missing});
  const double hidden = is_float(mask->dtype()) ? -std::numeric_limits<double>::infinity() : 0;
  return builder.add(ops::Pad{}, {mask, pads, ops::scalar(builder, hidden, mask->encoding())});
}

Value* standard_mask(Operator& op, Value* queries, Value* keys) {
  Builder& builder = op.builder();
  formats::AttentionMask mask(builder, queries, keys);
  if (op.has_input(3)) {
    Value* given = op.input(3);
    if (given->dtype() == DType::kBool) {
      mask.hide_unless(lengthen_mask(builder, given, keys));
    } else {
      support(is_float(given->dtype()), "a mask of type {}", to_string(given->dtype()));
      mask.add(lengthen_mask(builder, given, keys));
    }
  }
  Value* offset = op.has_input(4) ? axis_length(builder, op.input(4), 2) : nullptr;
  if (op.has_input(6)) {
    require(offset == nullptr, "it has both a past and the lengths of an outside cache");
    mask.hide_unless(mask.keys_before(op.input(6)));
    offset = ops::binary(builder, BinaryFunction::kSubtract, op.input(6),
                         axis_length(builder, queries, 2));
  }
  const std::int64_t back = op.integer("left_window_size", -1);
  const std::int64_t ahead = op.integer("right_window_size", -1);
  require(back >= -1 && ahead >= -1, "the window reaches {} back and {} ahead", back, ahead);
  const bool is_causal = op.flag("is_causal");
  if (is_causal || back >= 0 || ahead >= 0) {
    mask.limit_distance(mask.query_places(offset), back, is_causal ? 0 : ahead);
  }
  return mask.value();
}

Value* chosen_stage(Operator& op, const formats::Attention& stages,
                    const formats::AttentionOptions& options) {
  const std::int64_t mode = op.integer("qk_matmul_output_mode", 0);
  require(mode >= 0 && mode <= 3, "qk_matmul_output_mode is {}", mode);
  if (mode == 0) return stages.scores;
  if (mode == 1) return stages.capped;
  if (mode == 2) return stages.masked;
  if (!options.zero_blind_queries) return stages.weights;
  return formats::zero_if_blind(op.builder(), stages.weights, options.mask);
}

Results standard_attention(Operator& op) {
  Builder& builder = op.builder();
  op.ignore({"q_num_heads", "kv_num_heads", "qk_matmul_output_mode", "softmax_precision"});
  const bool is_packed = op.input(0)->rank() == 3;
  const auto heads = [&](int index, std::string_view count) {
    return is_packed ? formats::split_heads(builder, op.input(index), op.integer(count))
                     : op.input(index);
  };
  require(op.has_input(4) == op.has_input(5), "it has only one of the past keys and values");
  Value* queries = heads(0, "q_num_heads");
  Value* keys = formats::append_to_past(builder, op.optional_input(4), heads(1, "kv_num_heads"));
  Value* values = formats::append_to_past(builder, op.optional_input(5), heads(2, "kv_num_heads"));
  const formats::AttentionOptions options{
      .scale = stated_scale(op),
      .softcap = op.real("softcap", 0),
      .mask = standard_mask(op, queries, keys),
      .zero_blind_queries =
          op.has_input(3) || op.has_input(6) || op.integer("left_window_size", -1) >= 0};
  const formats::Attention stages = formats::attend(builder, queries, keys, values, options);
  Value* y = formats::cast(builder, stages.output, queries->dtype());
  std::vector<Value*> results = {is_packed ? formats::merge_heads(builder, y) : y, keys, values};
  if (op.uses_output(3)) {
    results.push_back(formats::cast(builder, chosen_stage(op, stages, options), queries->dtype()));
  }
  return results;
}

/// Passes x through the subgraph in this attribute, if there is one.
Value* modified(Operator& op, std::string_view attribute, Value* x) {
  if (!op.has(attribute)) return x;
  const Subgraph subgraph(op, attribute);
  const Values outputs = subgraph.import(op.builder(), {&x, 1}, subgraph.captures());
  require(outputs.size() == 1, "{} has {} outputs", attribute, outputs.size());
  Value* y = outputs.front();
  support(y->type().is_ranked_tensor(), "a {} whose form depends on the run", attribute);
  require(y->dtype() == x->dtype() && may_be_equal(y->shape(), x->shape()), "{} turns {} into {}",
          attribute, to_string(x->type()), to_string(y->type()));
  return y;
}

Results flex_attention(Operator& op) {
  Builder& builder = op.builder();
  Value* scores = formats::attention_scores(builder, op.input(0), op.input(1), stated_scale(op));
  if (op.has("softmax_precision")) {
    scores = formats::cast(builder, scores, to_dtype(op.integer("softmax_precision")));
  }
  Value* weights = builder.add(ops::Softmax{3}, {modified(op, "score_mod", scores)});
  Value* y = formats::weigh_values(builder, modified(op, "prob_mod", weights), op.input(2));
  return formats::cast(builder, y, op.input(0)->dtype());
}

/// Rotates input 0 by cosines and sines of shape [batch, length, pairs]. `heads` is for an input
/// whose heads are packed. `rotated` is the number of elements to rotate, or 0 for a whole head.
Value* rotate_input(Operator& op, Value* cosines, Value* sines, std::int64_t heads,
                    std::int64_t rotated) {
  Builder& builder = op.builder();
  Value* input = op.input(0);
  const bool is_packed = input->rank() == 3;
  Value* x = formats::at_least_float32(builder, input);
  if (is_packed) x = formats::unpack_heads(builder, x, heads);
  formats::require_rank(x, 4, "input");
  if (rotated == 0) rotated = formats::fixed_size(x, 3, "a head");
  const auto for_every_head = [&](Value* angles) {
    formats::require_rank(angles, 3, "cosines and sines");
    require(2 * formats::fixed_size(angles, 2, "cosines and sines") == rotated,
            "cosines or sines of shape {} do not rotate {} elements", to_string(angles->shape()),
            rotated);
    return ops::unsqueeze(builder, formats::cast(builder, angles, x->dtype()), {is_packed ? 2 : 1});
  };
  Value* y = formats::rotate_pairs(builder, x, for_every_head(cosines), for_every_head(sines),
                                   op.flag("interleaved"));
  y = formats::cast(builder, y, input->dtype());
  if (!is_packed) return y;
  return builder.add(ops::Reshape{}, {y, ops::sizes(builder, input, ops::axis_sizes(input))});
}

Results standard_rotary_embedding(Operator& op) {
  const auto angles = [&](int index) {
    if (!op.has_input(3)) return op.input(index);
    return op.builder().add(ops::Gather{0}, {op.input(index), op.input(3)});
  };
  return rotate_input(op, angles(1), angles(2), op.integer("num_heads", 0),
                      op.integer("rotary_embedding_dim", 0));
}

Results microsoft_rotary_embedding(Operator& op) {
  Builder& builder = op.builder();
  support(op.real("scale", 1) == 1, "a scale");
  support(!op.flag("is_packed_batching"), "packed batching");
  Value* x = op.input(0);
  require(x->rank() == 3 || x->rank() == 4, "the input has shape {}", to_string(x->shape()));
  Value* positions = op.input(1);
  if (positions->rank() < 2) {  // It is only the first position.
    Value* steps = formats::range(builder, x, ops::axis_sizes(x)[x->rank() - 2]);
    positions =
        ops::binary(builder, BinaryFunction::kAdd, ops::reshape(builder, positions, {1, 1}), steps);
  }
  std::int64_t heads = op.integer("num_heads", 0);
  const std::int64_t rotated = op.integer("rotary_embedding_dim", 0);
  if (rotated == 0 && x->rank() == 3) {
    const std::int64_t pairs = formats::fixed_size(op.input(2), -1, "cosines");
    require(pairs > 0, "there are no cosines");
    heads = formats::fixed_size(x, 2, "an input") / (2 * pairs);
  }
  const auto angles = [&](int index) {
    Value* rows = formats::take(builder, op.input(index), {positions}, ops::Bounds::kStrict);
    // The tables may be made for whole heads, even if less is rotated.
    return rotated > 0 ? ops::slice(builder, rows, rows->rank() - 1, 0, rotated / 2) : rows;
  };
  return rotate_input(op, angles(2), angles(3), heads, rotated);
}

constexpr Rule kRules[] = {
    {"Attention", standard_attention},
    {"RotaryEmbedding", standard_rotary_embedding},
    {"ai.onnx.preview.FlexAttention", flex_attention},
    {"com.microsoft.RotaryEmbedding", microsoft_rotary_embedding},
};

}  // namespace

std::span<const Rule> attention_rules() { return kRules; }

}  // namespace sanderling::onnx
