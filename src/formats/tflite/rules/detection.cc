// Non-maximum suppression, alone and as the end of a single-shot detector.
#include <algorithm>
#include <limits>

#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/tflite/flex_buffer.h"
#include "formats/tflite/rules.h"
#include "ops/movement.h"
#include "ops/quantize.h"
#include "ops/suppress.h"

namespace sanderling::tflite {
namespace {

/// Pads the leading axes of x with zeros, up to `sizes`.
Value* fill_up(Builder& builder, Value* x, const Integers& sizes) {
  const Dims before = ops::axis_sizes(x);
  Dims pads(2 * before.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) pads[before.size() + i] = sizes[i] - before[i];
  return builder.add(ops::Pad{}, {x, ops::sizes(builder, x, pads)});
}

/// Clears the rows of x where the list `is_found` is false.
Value* clear_unfound(Builder& builder, Value* is_found, Value* x) {
  return formats::select(builder, formats::with_trailing_axes(builder, is_found, x->rank() - 1), x,
                         ops::scalar(builder, 0, x->encoding()));
}

Value* count_found(Builder& builder, Value* is_found, DType dtype) {
  return formats::reduce(builder, ReduceFunction::kSum, formats::cast(builder, is_found, dtype),
                         {0});
}

Value* is_picked(Builder& builder, Value* places) {
  return formats::compare_with_number(builder, formats::Relation::kGreater, places, -1);
}

/// The second version has a sigma, and gives the scores too.
template <bool IsSoft>
Results non_max_suppression(Operator& op) {
  Builder& builder = op.builder();
  support(op.input(0)->dtype() == DType::kFloat32, "boxes of {}", to_string(op.input(0)->dtype()));
  const std::int64_t most = formats::constant_integer(op.input(2), "number of outputs");
  require(most >= 0, "the number of outputs is {}", most);
  const std::vector<Value*> picked = builder.add_node(
      ops::Suppress{.keeps_equal_overlap = false},
      {ops::unsqueeze(builder, op.input(0), {0}), ops::unsqueeze(builder, op.input(1), {0, 1}),
       op.input(2), op.input(3), op.input(4), IsSoft ? op.input(5) : nullptr});
  Value* places = formats::flatten(builder, picked[0]);
  Value* is_found = is_picked(builder, places);
  const auto list = [&](Value* x) {
    return fill_up(builder, clear_unfound(builder, is_found, x), {most});
  };
  std::vector<Value*> outputs = {list(formats::cast(builder, places, DType::kInt32))};
  if (IsSoft) outputs.push_back(list(formats::flatten(builder, picked[1])));
  outputs.push_back(ops::reshape(builder, count_found(builder, is_found, DType::kInt32), {}));
  return outputs;
}

class DetectorOptions {
 public:
  explicit DetectorOptions(const Operator& op) {
    auto map = read_flex_map(op.custom_options());
    require(map.has_value(), "its options are damaged");
    values_ = *std::move(map);
  }

  /// An option without a fallback is required.
  double number(const std::string& name, std::optional<double> fallback = {}) const {
    const auto found = values_.find(name);
    if (found != values_.end()) {
      if (const auto* real = std::get_if<double>(&found->second)) return *real;
      if (const auto* whole = std::get_if<std::int64_t>(&found->second)) {
        return static_cast<double>(*whole);
      }
    }
    require(fallback.has_value(), "option '{}' is missing", name);
    return *fallback;
  }

  std::int64_t count(const std::string& name, std::optional<double> fallback = {}) const {
    const double value = number(name, fallback);
    require(value >= 1 && value <= std::numeric_limits<std::int32_t>::max(), "option '{}' is {}",
            name, value);
    return static_cast<std::int64_t>(value);
  }

 private:
  std::map<std::string, AttributeValue> values_;
};

/// Anchors are a centre and a size. The model shifts the one, and scales the other by a logarithm.
Value* decode_boxes(const Operator& op, const DetectorOptions& options) {
  Builder& builder = op.builder();
  const auto apply = [&](BinaryFunction function, Value* a, Value* b) {
    return ops::binary(builder, function, a, b);
  };
  Value* codes = ops::squeeze(builder, op.real_input(0), {0});
  const auto unscaled = [&](int first, const std::string& down, const std::string& across) {
    const std::vector scales = {static_cast<float>(options.number(down)),
                                static_cast<float>(options.number(across))};
    return apply(BinaryFunction::kDivide, ops::slice(builder, codes, 1, first, first + 2),
                 builder.constant(make_tensor(scales, {2})));
  };
  const std::vector<Value*> anchors = formats::split(builder, op.real_input(2), 1, {2, 2});
  Value* shift = apply(BinaryFunction::kMultiply, unscaled(0, "y_scale", "x_scale"), anchors[1]);
  Value* center = apply(BinaryFunction::kAdd, shift, anchors[0]);
  Value* growth = formats::unary(builder, UnaryFunction::kExp, unscaled(2, "h_scale", "w_scale"));
  Value* half = apply(BinaryFunction::kMultiply, growth,
                      formats::with_number(builder, BinaryFunction::kMultiply, anchors[1], 0.5));
  return builder.add(ops::Concat{1}, {apply(BinaryFunction::kSubtract, center, half),
                                      apply(BinaryFunction::kAdd, center, half)});
}

Value* as_floats(Builder& builder, Value* x) {
  return x->type().is_quantized() ? builder.add(ops::Dequantize{}, {x}) : x;
}

/// Takes scores of [boxes, classes], and gives the outputs of ops::Suppress as lists.
std::vector<Value*> suppress(Builder& builder, const DetectorOptions& options, Value* boxes,
                             Value* scores, std::int64_t most) {
  scores = as_floats(builder, formats::transpose_matrix(builder, scores));
  std::vector<Value*> picked =
      builder.add_node(ops::Suppress{.keeps_equal_score = true},
                       {ops::unsqueeze(builder, boxes, {0}), ops::unsqueeze(builder, scores, {0}),
                        ops::integers(builder, {most}),
                        ops::scalar(builder, options.number("nms_iou_threshold"), {}),
                        ops::scalar(builder, options.number("nms_score_threshold"), {})});
  for (Value*& each : picked) each = formats::flatten(builder, each);
  return picked;
}

/// The places of boxes, or -1, and for each a row of classes and one of their scores.
struct Detections {
  Value* places;
  Value* classes;
  Value* scores;
};

/// Suppresses once, by each box's best score.
Detections detect_fast(Builder& builder, const DetectorOptions& options, Value* boxes,
                       Value* scores) {
  Value* best = formats::reduce(builder, ReduceFunction::kMaximum, as_floats(builder, scores), {1});
  Value* places = suppress(builder, options, boxes, best, options.count("max_detections"))[0];
  Value* rows = as_floats(builder, builder.add(ops::Gather{0}, {scores, places}));
  const std::int64_t count =
      std::min(options.count("max_classes_per_detection"), options.count("num_classes"));
  const auto [greatest, classes] =
      formats::top_k(builder, rows, ops::integers(builder, {count}), 1);
  return {places, classes, greatest};
}

/// Suppresses within each class, and keeps the best of all classes.
Detections detect_by_class(Builder& builder, const DetectorOptions& options, Value* boxes,
                           Value* scores) {
  const std::int64_t most = options.count("max_detections");
  const std::vector<Value*> picked = suppress(
      builder, options, boxes, scores, std::min(options.count("detections_per_class", 100), most));
  const Dim total = ops::axis_sizes(picked[1])[0];
  const auto [greatest, order] =
      formats::top_k(builder, picked[1], ops::sizes(builder, picked[1], {minimum(total, most)}), 0);
  Value* each = ops::sizes(builder, picked[1], {floor_divide(total, options.count("num_classes"))});
  Value* classes = ops::binary(builder, BinaryFunction::kDivide, order, each);
  return {builder.add(ops::Gather{0}, {picked[0], order}), ops::unsqueeze(builder, classes, {1}),
          ops::unsqueeze(builder, greatest, {1})};
}

/// Inputs: the boxes' codes, their scores and the anchors. Outputs: boxes, classes, scores, and
/// how many were found.
Results post_process(Operator& op) {
  Builder& builder = op.builder();
  const DetectorOptions options(op);
  formats::require_rank(op.input(0), 3, "box encodings");
  formats::require_rank(op.input(1), 3, "scores");
  formats::require_rank(op.input(2), 2, "anchors");
  const std::int64_t columns = formats::fixed_size(op.input(1), 2, "scores");
  const std::int64_t background = columns - options.count("num_classes");
  require(background == 0 || background == 1, "{} scores for each box do not fit num_classes",
          columns);
  Value* scores =
      ops::slice(builder, ops::squeeze(builder, op.input(1), {0}), 1, background, columns);
  Value* boxes = decode_boxes(op, options);
  const bool by_class = options.number("use_regular_nms", 0) != 0;
  const Detections found =
      (by_class ? detect_by_class : detect_fast)(builder, options, boxes, scores);

  const std::int64_t most = options.count("max_detections");
  const std::int64_t slots = options.count("max_classes_per_detection");
  Value* is_found = is_picked(builder, found.places);
  const auto finish = [&](Value* x, const Dims& shape) {
    x = clear_unfound(builder, is_found, formats::cast(builder, x, DType::kFloat32));
    x = fill_up(builder, x, by_class ? Integers{most * slots} : Integers{most, slots});
    return ops::reshape(builder, x, shape);
  };
  Value* corners = builder.add(ops::Gather{0}, {boxes, ops::unsqueeze(builder, found.places, {1})});
  const Dim copies = ops::axis_sizes(found.scores)[1];
  corners = builder.add(ops::Expand{}, {corners, ops::sizes(builder, found.scores, {copies, 1})});
  return std::vector{
      finish(corners, {1, most * slots, 4}), finish(found.classes, {1, most * slots}),
      finish(found.scores, {1, most * slots}), count_found(builder, is_found, DType::kFloat32)};
}

constexpr Rule kRules[] = {
    {"NON_MAX_SUPPRESSION_V4", non_max_suppression<false>},
    {"NON_MAX_SUPPRESSION_V5", non_max_suppression<true>},
    {"custom:TFLite_Detection_PostProcess", post_process},
};

}  // namespace

std::span<const Rule> detection_rules() { return kRules; }

}  // namespace sanderling::tflite
