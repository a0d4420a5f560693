// What detectors do with boxes.
#include <algorithm>
#include <cmath>

#include "base/limits.h"
#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/openvino/constants.h"
#include "formats/openvino/rules.h"
#include "ops/detect.h"
#include "ops/movement.h"
#include "ops/search.h"
#include "ops/shape.h"
#include "ops/softmax.h"
#include "ops/suppress.h"

namespace sanderling::openvino {
namespace {

/// A box that every cell of a feature map has, in pixels.
struct Anchor {
  float width;
  float height;
  float right = 0;  ///< How far its centre is from the cell's.
  float down = 0;
  bool is_clipped = false;
};

/// The feature map and the image that inputs 0 and 1 give the sizes of.
struct PriorGrid {
  explicit PriorGrid(const Operator& op) {
    const Integers map = formats::constant_integers(op.input(0), "sizes");
    const Integers image = formats::constant_integers(op.input(1), "sizes");
    require(
        map.size() == 2 && image.size() == 2 && std::min({map[0], map[1], image[0], image[1]}) >= 1,
        "it needs two heights and widths, not {} and {}", to_string(map), to_string(image));
    rows = map[0];
    columns = map[1];
    height = static_cast<float>(image[0]);
    width = static_cast<float>(image[1]);
    step_down = height / static_cast<float>(rows);
    step_right = width / static_cast<float>(columns);
    offset = op.data().real("offset", 0);
  }

  std::int64_t rows;
  std::int64_t columns;
  float height;
  float width;
  float step_down;
  float step_right;
  float offset;
};

/// [2, 4 * boxes]: the corners as fractions of the image, and then the variances.
Value* prior_boxes(Operator& op, const PriorGrid& grid, const std::vector<Anchor>& anchors) {
  std::vector<float> variances = op.data().reals("variance");
  if (variances.size() <= 1) variances.assign(4, variances.empty() ? 0.1F : float{variances[0]});
  require(variances.size() == 4, "it has {} variances, not 1 or 4", variances.size());
  const std::int64_t count = element_count(Shape{grid.rows, grid.columns, std::ssize(anchors), 4});
  op.file().budget().charge(count * sizeof(float));
  const bool clips = op.data().flag("clip");
  std::vector<float> numbers;
  numbers.reserve(2 * count);
  for (std::int64_t cell = 0; count > 0 && cell < grid.rows * grid.columns; ++cell) {
    const std::int64_t row = cell / grid.columns;
    const float x = (static_cast<float>(cell % grid.columns) + grid.offset) * grid.step_right;
    const float y = (static_cast<float>(row) + grid.offset) * grid.step_down;
    for (const Anchor& anchor : anchors) {
      for (const float side : {-0.5F, 0.5F}) {
        for (const float corner : {(x + anchor.right + side * anchor.width) / grid.width,
                                   (y + anchor.down + side * anchor.height) / grid.height}) {
          const float inside = side < 0 ? std::max(corner, 0.0F) : std::min(corner, 1.0F);
          numbers.push_back(clips               ? std::clamp(corner, 0.0F, 1.0F)
                            : anchor.is_clipped ? inside
                                                : corner);
        }
      }
    }
  }
  for (std::int64_t i = 0; i < count; ++i) numbers.push_back(variances[i % 4]);
  return op.builder().constant(make_tensor(numbers, {2, count}));
}

Results clustered_prior_box(Operator& op) {
  const Attributes& data = op.data();
  PriorGrid grid(op);
  const float step = data.real("step", 0);
  const float down = data.real("step_h", 0) != 0 ? data.real("step_h") : step;
  const float right = data.real("step_w", 0) != 0 ? data.real("step_w") : step;
  if (down != 0 || right != 0) {
    grid.step_down = down;
    grid.step_right = right;
  }
  const std::vector<float> widths = data.reals("width");
  const std::vector<float> heights = data.reals("height");
  require(widths.size() == heights.size(), "it needs a height for each width");
  std::vector<Anchor> anchors;
  for (std::size_t i = 0; i < widths.size(); ++i) anchors.push_back({widths[i], heights[i]});
  return prior_boxes(op, grid, anchors);
}

std::vector<float> short_list(const Attributes& data, std::string_view name) {
  std::vector<float> list = data.reals(name);
  support(list.size() <= kSmallTensor, "more than {} numbers in '{}'", kSmallTensor, name);
  return list;
}

/// Without repeats, and without 1.
std::vector<float> other_aspect_ratios(const Attributes& data) {
  std::vector<float> ratios = {1};
  for (const float ratio : short_list(data, "aspect_ratio")) {
    if (std::ranges::any_of(ratios, [&](float other) { return std::abs(other - ratio) < 1e-6F; }))
      continue;
    ratios.push_back(ratio);
    if (data.flag("flip")) ratios.push_back(1 / ratio);
  }
  ratios.erase(ratios.begin());
  return ratios;
}

Anchor with_ratio(float size, float ratio) {
  return {size * std::sqrt(ratio), size / std::sqrt(ratio)};
}

/// Each fixed size covers its cell with a square of `density` boxes on a side.
std::vector<Anchor> dense_anchors(const Attributes& data) {
  const std::vector<float> sizes = short_list(data, "fixed_size");
  const std::vector<float> densities = short_list(data, "density");
  std::vector<float> ratios = short_list(data, "fixed_ratio");
  require(sizes.size() <= densities.size(), "it needs a density for each fixed size");
  if (ratios.empty()) {
    ratios = other_aspect_ratios(data);
    ratios.insert(ratios.begin(), 1);
  }
  std::vector<Anchor> anchors;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    support(densities[i] >= 1 && densities[i] <= 16, "density {}", densities[i]);
    const int density = static_cast<int>(densities[i]);
    const float size = std::trunc(sizes[i]);
    const float shift = std::trunc(sizes[i] / static_cast<float>(density));
    const auto place = [&](int index) {
      return shift * (static_cast<float>(index) + 0.5F) - std::trunc(size / 2);
    };
    for (const float ratio : ratios) {
      const Anchor box = with_ratio(sizes[i], ratio);
      for (int cell = 0; cell < density * density; ++cell)
        anchors.push_back(
            {box.width, box.height, place(cell % density), place(cell / density), true});
    }
  }
  return anchors;
}

Results prior_box(Operator& op) {
  const Attributes& data = op.data();
  PriorGrid grid(op);
  // Without it, as in MXNet, sizes and the step are fractions of the image's height.
  const bool scales_all = data.flag("scale_all_sizes", true);
  const float unit = scales_all ? 1 : grid.height;
  const float step = data.real("step", 0);
  if (step == 0) grid.offset = 0.5;
  if (step != 0)
    grid.step_right = grid.step_down = step == -1 && !scales_all ? grid.step_down : step * unit;

  const bool squares_first = data.flag("min_max_aspect_ratios_order", true);
  const std::vector<float> least = short_list(data, "min_size");
  const std::vector<float> greatest = short_list(data, "max_size");
  const std::vector<float> ratios = other_aspect_ratios(data);
  std::vector<Anchor> anchors = dense_anchors(data);
  for (std::size_t i = 0; i < least.size(); ++i) {
    anchors.push_back(with_ratio(least[i] * unit, 1));
    const std::int64_t after_square = std::ssize(anchors);
    if (scales_all || i + 1 == least.size()) {
      for (const float ratio : ratios)
        anchors.push_back(with_ratio(least[scales_all ? i : 0] * unit, ratio));
    }
    if (!scales_all || i >= greatest.size()) continue;
    anchors.insert(squares_first ? anchors.begin() + after_square : anchors.end(),
                   with_ratio(std::sqrt(least[i] * greatest[i]), 1));
  }
  return prior_boxes(op, grid, anchors);
}

Results detection_output(Operator& op) {
  const Attributes& data = op.data();
  support(op.input_count() == 3, "the two further inputs of RefineDet");
  data.ignore({"objectness_score"});
  const Integers most = data.integers("keep_top_k");
  require(!most.empty(), "attribute 'keep_top_k' is missing");
  const bool is_normalized = data.flag("normalized");
  const ops::Detect detect{
      .offsets_centers =
          data.choice<bool>("code_type", {{"caffe.PriorBoxParameter.CORNER", false},
                                          {"caffe.PriorBoxParameter.CENTER_SIZE", true}}),
      .shares_boxes = data.flag("share_location", true),
      .has_variances = !data.flag("variance_encoded_in_target"),
      .priors_are_in_pixels = !is_normalized,
      .image_size = {data.real("input_width", 1), data.real("input_height", 1)},
      .clips_before = data.flag("clip_before_nms"),
      .clips_after = data.flag("clip_after_nms"),
      .background = data.integer("background_label_id", 0),
      .best_class_only = data.flag("decrease_label_id"),
      .least_score = data.real("confidence_threshold", 0),
      .greatest_overlap = data.real("nms_threshold"),
      .most_candidates = data.integer("top_k", -1),
      .most_kept = most[0]};
  return op.builder().add(detect, op.inputs());
}

Results non_max_suppression(Operator& op) {
  Builder& builder = op.builder();
  support(op.opset() >= 5, "the NonMaxSuppression of {}", op.layer().version);
  support(!op.has_input(5) || sole_number(op.input(5)) == 0, "soft suppression");
  const auto apply = [&](BinaryFunction function, Value* a, Value* b) {
    return ops::binary(builder, function, a, b);
  };
  Value* boxes = op.input(0);
  formats::require_rank(boxes, 3, "boxes");
  if (op.data().choice<bool>("box_encoding", {{"corner", false}, {"center", true}})) {
    const std::vector<Value*> parts = formats::split(builder, boxes, 2, {2, 2});
    Value* half = formats::with_number(builder, BinaryFunction::kMultiply, parts[1], 0.5);
    boxes = builder.add(ops::Concat{2}, {apply(BinaryFunction::kSubtract, parts[0], half),
                                         apply(BinaryFunction::kAdd, parts[0], half)});
  }
  Value* most = op.has_input(2) ? op.list(2) : ops::integers(builder, {0});
  Value* least_score = op.has_input(4) ? op.input(4) : ops::scalar(builder, 0, {});
  const std::vector<Value*> picked =
      builder.add_node(ops::Suppress{.keeps_equal_overlap = false},
                       {boxes, op.input(1), most, op.optional_input(3), least_score});
  Value* slots = builder.add(
      ops::NonZero{},
      {formats::compare_with_number(builder, formats::Relation::kGreater, picked[0], -1)});
  Value* count = ops::sizes(builder, slots, {ops::axis_sizes(slots)[0]});
  if (op.data().flag("sort_result_descending", true)) {
    Value* order =
        builder.add(ops::TopK{0}, {formats::gather_nd(builder, picked[1], slots), count});
    slots = builder.add(ops::Gather{0}, {slots, order});
  }
  // Each row is an image, a class, and then the box's place or its score.
  const auto rows = [&](Value* all, DType dtype) {
    Value* last = ops::unsqueeze(builder, formats::gather_nd(builder, all, slots), {1});
    return builder.add(ops::Concat{1},
                       {formats::cast(builder, ops::slice(builder, slots, 1, 0, 2), dtype),
                        formats::cast(builder, last, dtype)});
  };
  const DType dtype = op.dtype("output_type", "i64");
  return std::vector{rows(picked[0], dtype), rows(picked[1], DType::kFloat32),
                     formats::cast(builder, count, dtype)};
}

/// For each anchor the channels hold a centre, a size, an objectness and the classes.
Results region_yolo(Operator& op) {
  Builder& builder = op.builder();
  const Attributes& data = op.data();
  Value* x = op.input(0);
  formats::require_rank(x, 4, "input");
  const bool has_softmax = data.flag("do_softmax", true);
  const std::int64_t anchors =
      has_softmax ? data.integer("num") : std::ssize(data.integers("mask"));
  require(anchors >= 1 && anchors <= kMaxWindow, "it has {} anchors", anchors);
  const std::int64_t sizes_length =
      std::clamp<std::int64_t>(data.integer("coords"), 0, kMaxWindow) - 2;
  Dims sizes = ops::axis_sizes(x);
  Value* y = ops::reshape(builder, x,
                          {sizes[0], anchors, floor_divide(sizes[1], anchors), sizes[2], sizes[3]});
  std::vector<Value*> parts =
      formats::split(builder, y, 2, {2, sizes_length, 1, data.integer("classes")});
  for (const int part : {0, 2})
    parts[part] = formats::unary(builder, UnaryFunction::kSigmoid, parts[part]);
  parts[3] = has_softmax ? builder.add(ops::Softmax{2}, {parts[3]})
                         : formats::unary(builder, UnaryFunction::kSigmoid, parts[3]);
  if (has_softmax) {
    const int first = op.axis(4, 1);
    const int last = ops::resolve_axis(data.integer("end_axis", 3), 4);
    require(first <= last, "end_axis comes before axis");
    sizes[first] = product(std::span(sizes).subspan(first, last + 1 - first));
    sizes.erase(sizes.begin() + first + 1, sizes.begin() + last + 1);
  }
  return builder.add(ops::Reshape{},
                     {builder.add(ops::Concat{2}, parts), ops::sizes(builder, x, sizes)});
}

constexpr Rule kRules[] = {
    {"DetectionOutput", detection_output},
    {"NonMaxSuppression", non_max_suppression},
    {"PriorBox", prior_box},
    {"PriorBoxClustered", clustered_prior_box},
    {"RegionYolo", region_yolo},
};

}  // namespace

std::span<const Rule> detection_rules() { return kRules; }

}  // namespace sanderling::openvino
