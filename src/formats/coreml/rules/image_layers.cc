// The layers of a NeuralNetwork that have weights or windows.
#include "formats/coreml/layer.h"
#include "formats/coreml/rules.h"
#include "formats/norms.h"
#include "ops/movement.h"

namespace sanderling::coreml {
namespace {

/// The arguments "pad_type" and "pad".
struct LayerPadding {
  std::string_view type = "custom";
  Integers amounts = Integers(4, 0);
};

/// Top, bottom, left, right.
Integers read_borders(const Message& borders) {
  Integers amounts;
  for (const Message& edge : borders.messages(10))
    amounts.insert(amounts.end(), {edge.integer(1), edge.integer(2)});
  require(amounts.empty() || amounts.size() == 4, "its borders are for {} axes",
          amounts.size() / 2);
  amounts.resize(4);
  return amounts;
}

/// The field for SAME padding follows that for VALID.
LayerPadding read_padding(const Layer& layer, Message::Number valid) {
  if (layer.has(valid + 1)) return {layer.message(valid + 1).flag(1) ? "same_lower" : "same"};
  return {.amounts = read_borders(layer.message(valid).message(1))};
}

Results convolution_layer(Operator& op) {
  const Layer layer(op);
  const bool is_transposed = layer.flag(60);
  const std::int64_t outputs = layer.integer(1);
  const std::int64_t groups = std::max<std::int64_t>(layer.integer(10), 1);
  Shape shape =
      is_transposed ? Shape{layer.integer(2), outputs / groups} : Shape{outputs, layer.integer(2)};
  for (const std::int64_t size : layer.pair_or(20, 3)) shape.push_back(size);
  Value* weights = layer.inputs().size() > 1
                       ? layer.input(1)
                       : layer.weights(layer.message(90), "weights", shape, is_transposed ? 1 : 0);
  Value* bias = layer.flag(70) ? layer.weights(layer.message(91), "bias", {outputs}) : nullptr;
  const LayerPadding padding = read_padding(layer, 50);
  Integers sizes = layer.integers(100);
  if (!sizes.empty()) sizes.insert(sizes.begin(), {1, outputs});
  return layer.on_images([&](Value* x) {
    return op.call(is_transposed ? "conv_transpose" : "conv", {{"x", x},
                                                               {"weight", weights},
                                                               {"bias", bias},
                                                               {"groups", groups},
                                                               {"strides", layer.pair_or(30, 1)},
                                                               {"dilations", layer.pair_or(40, 1)},
                                                               {"pad_type", padding.type},
                                                               {"pad", padding.amounts},
                                                               {"output_shape", sizes}});
  });
}

Results pooling_layer(Operator& op) {
  const Layer layer(op);
  const std::int64_t kind = layer.integer(1);
  if (layer.flag(60)) {
    return op.call(option_at(kind, {"reduce_max", "reduce_mean", "reduce_l2_norm"}, "type"),
                   {{"x", layer.input()}, {"axes", Integers{-2, -1}}, {"keep_dims", 1}});
  }
  LayerPadding padding = read_padding(layer, 30);
  const Integers both_sides = layer.message(32).integers(10);
  if (both_sides.size() == 2)
    padding.amounts = {both_sides[0], both_sides[0], both_sides[1], both_sides[1]};
  return layer.on_images([&](Value* x) {
    return op.call(option_at(kind, {"max_pool", "avg_pool", "l2_pool"}, "type"),
                   {{"x", x},
                    {"kernel_sizes", layer.pair_or(10, 3)},
                    {"strides", layer.pair_or(20, 1)},
                    {"pad_type", padding.type},
                    {"pad", padding.amounts},
                    {"ceil_mode", layer.has(32)},
                    {"exclude_padding_from_average", layer.flag(50)}});
  });
}

/// The integers in `count` fields that follow each other.
Integers integers_from(const Layer& layer, Message::Number first, Message::Number count) {
  Integers values;
  for (Message::Number field = first; field < first + count; ++field)
    values.push_back(layer.integer(field));
  return values;
}

const char* volume_padding(std::int64_t number) {
  return option_at(number, {"custom", "valid", "same"}, "padding");
}

Results convolution_3d_layer(Operator& op) {
  const Layer layer(op);
  support(!layer.flag(86), "deconvolution");
  const std::int64_t groups = std::max<std::int64_t>(layer.integer(10), 1);
  Shape shape = integers_from(layer, 20, 3);
  shape.insert(shape.begin(), {layer.integer(1), layer.integer(2) / groups});
  return op.call(
      "conv",
      {{"x", layer.input()},
       {"weight", layer.weights(layer.message(60), "weights", shape)},
       {"bias", layer.flag(50) ? layer.weights(layer.message(61), "bias", {shape[0]}) : nullptr},
       {"groups", groups},
       {"strides", integers_from(layer, 31, 3)},
       {"dilations", integers_from(layer, 40, 3)},
       {"pad_type", volume_padding(layer.integer(70))},
       {"pad", integers_from(layer, 80, 6)}});
}

Results pooling_3d_layer(Operator& op) {
  const Layer layer(op);
  return op.call(option_at(layer.integer(1), {"max_pool", "avg_pool"}, "type"),
                 {{"x", layer.input()},
                  {"kernel_sizes", integers_from(layer, 2, 3)},
                  {"strides", integers_from(layer, 5, 3)},
                  {"pad_type", volume_padding(layer.integer(15))},
                  {"pad", integers_from(layer, 8, 6)},
                  {"exclude_padding_from_average", layer.flag(14)}});
}

Results global_pooling_3d_layer(Operator& op) {
  const Layer layer(op);
  return op.call(option_at(layer.integer(1), {"reduce_max", "reduce_mean"}, "type"),
                 {{"x", layer.input()}, {"axes", Integers{-3, -2, -1}}, {"keep_dims", 1}});
}

Results inner_product_layer(Operator& op) {
  const Layer layer(op);
  support(!layer.flag(22), "dynamic quantisation");
  Value* weights =
      layer.weights(layer.message(20), "weights", {layer.integer(2), layer.integer(1)});
  Value* bias =
      layer.flag(10) ? layer.weights(layer.message(21), "bias", {layer.integer(2)}) : nullptr;
  const auto multiply = [&](Value* x) {
    return op.call("linear", {{"x", x}, {"weight", weights}, {"bias", bias}});
  };
  if (layer.input()->rank() <= 3) return multiply(layer.input());
  return layer.on_images([&](Value* x) {
    return ops::unsqueeze(op.builder(), multiply(formats::as_matrix(op.builder(), x, 1)), {2, 3});
  });
}

Results batched_matmul_layer(Operator& op) {
  const Layer layer(op);
  support(!layer.flag(10), "dynamic quantisation");
  if (layer.inputs().size() > 1) {
    return op.call("matmul", {{"x", layer.input(0)},
                              {"y", layer.input(1)},
                              {"transpose_x", layer.flag(1)},
                              {"transpose_y", layer.flag(2)}});
  }
  const std::int64_t columns = layer.integer(6);
  return op.call(
      "linear",
      {{"x", layer.input()},
       {"weight", layer.weights(layer.message(8), "weights", {columns, layer.integer(5)})},
       {"bias", layer.flag(7) ? layer.weights(layer.message(9), "bias", {columns}) : nullptr}});
}

/// The input's last axis has size 1, and the vectors take its place.
Results embedding_layer(Operator& op) {
  Builder& builder = op.builder();
  const Layer layer(op);
  const std::int64_t size = layer.integer(2);
  Value* table = layer.weights(layer.message(20), "weights", {size, layer.integer(1)});
  Value* indices =
      formats::cast(builder, ops::squeeze(builder, layer.input(), {-1}), DType::kInt32);
  Value* y = builder.add(ops::Gather{0}, {formats::transpose_matrix(builder, table), indices});
  if (!layer.flag(3)) return y;
  return op.call("add", {{"x", y}, {"y", layer.weights(layer.message(21), "bias", {size})}});
}

Results batch_norm_layer(Operator& op) {
  const Layer layer(op);
  const bool computes = layer.flag(5);
  support(!computes || layer.flag(6), "statistics of the batch");
  const auto list = [&](Message::Number field, std::string_view role) {
    return layer.weights(layer.message(field), role, {layer.integer(1)});
  };
  return layer.on_images([&](Value* x) {
    return op.call(computes ? "instance_norm" : "batch_norm",
                   {{"x", x},
                    {"gamma", list(15, "gamma")},
                    {"beta", list(16, "beta")},
                    {"mean", computes ? nullptr : list(17, "mean")},
                    {"variance", computes ? nullptr : list(18, "variance")},
                    {"epsilon", layer.real_or(10, 1e-5F)}});
  });
}

Results layer_norm_layer(Operator& op) {
  const Layer layer(op);
  const Shape shape = layer.integers(1);
  return op.call("layer_norm", {{"x", layer.input()},
                                {"axes", formats::count_up(-std::ssize(shape), 0)},
                                {"gamma", layer.weights(layer.message(3), "gamma", shape)},
                                {"beta", layer.weights(layer.message(4), "beta", shape)},
                                {"epsilon", layer.real(2)}});
}

Results mean_variance_layer(Operator& op) {
  const Layer layer(op);
  const Integers axes = formats::count_up(layer.flag(1) ? -3 : -2, 0);
  if (!layer.flag(2)) return formats::Moments(op.builder(), layer.input(), axes).centered;
  return op.call("layer_norm",
                 {{"x", layer.input()}, {"axes", axes}, {"epsilon", layer.real_or(3, 1e-6F)}});
}

Results l2_normalize_layer(Operator& op) {
  const Layer layer(op);
  return op.call("l2_norm", {{"x", layer.input()}, {"epsilon", layer.real_or(1, 1e-6F)}});
}

Results lrn_layer(Operator& op) {
  const Layer layer(op);
  return layer.on_images([&](Value* x) {
    return op.call("local_response_norm", {{"x", x},
                                           {"alpha", layer.real(1)},
                                           {"beta", layer.real(2)},
                                           {"size", layer.integer(3)},
                                           {"k", layer.real_or(4, 1)}});
  });
}

/// Applies weights whose shape is in `field`, and which follow it. A list is for the channels.
Value* apply_weights(Operator& op, std::string_view type, Value* x, Message::Number field,
                     std::string_view role) {
  const Layer layer(op);
  Shape shape = layer.integers(field);
  if (shape.size() == 1 && shape[0] != 1) shape.resize(3, 1);
  return op.call(type, {{"x", x}, {"y", layer.weights(layer.message(field + 1), role, shape)}});
}

Results scale_layer(Operator& op) {
  const Layer layer(op);
  Value* y = apply_weights(op, "mul", layer.input(), 1, "scale");
  return layer.flag(3) ? apply_weights(op, "add", y, 4, "bias") : y;
}

Results bias_layer(Operator& op) { return apply_weights(op, "add", Layer(op).input(), 1, "bias"); }

Results padding_layer(Operator& op) {
  const Layer layer(op);
  return op.call(
      "pad",
      {{"x", layer.input()},
       {"pad", read_borders(layer.message(10))},
       {"mode", option_at(layer.choice() - 1LL, {"constant", "reflect", "replicate"}, "mode")},
       {"constant_val", layer.message(1).real(1)}});
}

/// A second input gives the height and the width to keep.
Results crop_layer(Operator& op) {
  const Layer layer(op);
  if (layer.inputs().size() < 2) {
    const Integers cut = read_borders(layer.message(1));
    return op.call("crop", {{"x", layer.input()},
                            {"crop_height", Integers{cut[0], cut[1]}},
                            {"crop_width", Integers{cut[2], cut[3]}}});
  }
  Builder& builder = op.builder();
  Value* like = layer.input(1);
  require(like->rank() >= 2, "shape {} has no height and width", to_string(like->shape()));
  const Integers starts = layer.pair_or(5, 0);
  const Dims sizes = ops::axis_sizes(like);
  return builder.add(
      ops::Slice{},
      {layer.input(), ops::integers(builder, starts),
       ops::sizes(builder, like, {sizes.end()[-2] + starts[0], sizes.back() + starts[1]}),
       ops::integers(builder, {-2, -1}), ops::integers(builder, {1, 1})});
}

Results upsample_layer(Operator& op) {
  const Layer layer(op);
  const Integers whole = layer.pair_or(1, 1);
  std::array factors = {static_cast<float>(whole[0]), static_cast<float>(whole[1])};
  const Tensor fractions = layer.reals(7, DType::kFloat32, nullptr);
  if (fractions.size() == factors.size())
    std::ranges::copy(fractions.bytes(), std::as_writable_bytes(std::span(factors)).begin());
  const std::int64_t grid = layer.integer(6);
  support(grid >= 0 && grid <= 2, "linear mode number {}", grid);
  return op.call(
      option_at(layer.integer(5), {"upsample_nearest_neighbor", "upsample_bilinear"}, "mode"),
      {{"x", layer.input()},
       {"scale_factor_height", factors[0]},
       {"scale_factor_width", factors[1]},
       {"align_corners", grid == 1},
       {"half_pixel_centers", grid == 2}});
}

Results resize_bilinear_layer(Operator& op) {
  const Layer layer(op);
  const Integers sizes = layer.pair_or(1, 1);
  const char* mode =
      option_at(layer.message(2).integer(1),
                {"strict_align_corners", "align_corners", "default", "offset_corners"}, "mode");
  return op.call("resize_bilinear", {{"x", layer.input()},
                                     {"target_size_height", sizes[0]},
                                     {"target_size_width", sizes[1]},
                                     {"sampling_mode", mode}});
}

Results reorganize_layer(Operator& op) {
  const Layer layer(op);
  const char* type =
      option_at(layer.integer(1), {"space_to_depth", "depth_to_space", "pixel_shuffle"}, "mode");
  return layer.on_images([&](Value* x) {
    return op.call(
        type, {{"x", x}, {"block_size", layer.integer(2)}, {"upscale_factor", layer.integer(2)}});
  });
}

constexpr Rule kRules[] = {
    {"layer.batchedMatmul", batched_matmul_layer},
    {"layer.batchnorm", batch_norm_layer},
    {"layer.bias", bias_layer},
    {"layer.convolution", convolution_layer},
    {"layer.convolution3d", convolution_3d_layer},
    {"layer.crop", crop_layer},
    {"layer.embeddingND", embedding_layer},
    {"layer.globalPooling3d", global_pooling_3d_layer},
    {"layer.innerProduct", inner_product_layer},
    {"layer.l2normalize", l2_normalize_layer},
    {"layer.layerNormalization", layer_norm_layer},
    {"layer.lrn", lrn_layer},
    {"layer.mvn", mean_variance_layer},
    {"layer.padding", padding_layer},
    {"layer.pooling", pooling_layer},
    {"layer.pooling3d", pooling_3d_layer},
    {"layer.reorganizeData", reorganize_layer},
    {"layer.resizeBilinear", resize_bilinear_layer},
    {"layer.scale", scale_layer},
    {"layer.upsample", upsample_layer},
};

}  // namespace

std::span<const Rule> image_layers_rules() { return kRules; }

}  // namespace sanderling::coreml
