// Convolution and pooling.
#include "backends/vulkan/kernels/lowerings.h"
#include "backends/vulkan/kernels/product.h"
#include "backends/vulkan/kernels/rows.h"
#include "ops/conv.h"
#include "ops/pool.h"

namespace sanderling::vulkan {
namespace {

glsl::WindowParameters window_parameters(const ops::Window& window, const StepShapes& shapes) {
  const Shape input = shapes.input(0);
  const Shape output = shapes.output();
  const ops::WindowAxis y = window.resolve(0, input[1]);
  const ops::WindowAxis x = window.resolve(1, input[2]);
  return {input[1], input[2], input[3],   output[1],  output[2],    y.size,      x.size,
          y.stride, x.stride, y.dilation, x.dilation, y.pad_before, x.pad_before};
}

std::int64_t count_taps(const ops::Window& window) {
  return window.axes[0].size * window.axes[1].size;
}

WeightLayout weight_layout(const Node& node, std::int64_t groups) {
  const ops::WeightAxes& axes = node.op.as<ops::Conv>()->weight_axes;
  const Shape shape = to_shape(node.input(1)->shape());
  const Integers strides = strides_of(shape);
  return {groups,
          shape[axes.output] / groups,
          strides[axes.output],
          {shape[axes.height], shape[axes.width], shape[axes.input]},
          {strides[axes.height], strides[axes.width], strides[axes.input]}};
}

Kernel lower_depthwise(const Node& node, const Target& target) {
  const ops::Conv& conv = *node.op.as<ops::Conv>();
  const WeightLayout layout = weight_layout(node, 1);
  const int bias = node.input(2) ? 2 : kUnused;
  const Specialization specialization =
      specialize(Shader::kDepthwise, target.limits.workgroup_size,
                 {bias != kUnused, layout.columns == conv.groups && layout.columns % 4 == 0});
  const FusedSteps epilogue(conv.epilogue);
  const auto schedule = [=, window = conv.window](const StepShapes& shapes) {
    const std::int64_t quads = element_count(shapes.output()) / layout.columns * layout.row_quads();
    const glsl::DepthwiseParameters parameters = {quads, layout.columns,
                                                  window_parameters(window, shapes)};
    Dispatch dispatch = dispatch_threads(specialization, {kResult, 0, 1, bias},
                                         to_words(parameters), quads, 2 * layout.depth());
    epilogue.add_to(dispatch);
    return Schedule{{std::move(dispatch)}};
  };
  return {"depthwise_f32" + epilogue.suffix(), present_operands(node), schedule,
          pack_weights(*node.input(1), layout, false)};
}

/// Whether the window is the whole of the image, and nothing else.
bool covers_image(const ops::Window& window, const Shape& input) {
  for (int axis = 0; axis < 2; ++axis) {
    const ops::WindowAxis resolved = window.resolve(axis, input[axis + 1]);
    if (resolved.size != input[axis + 1] || resolved.span() != resolved.size ||
        resolved.pad_before != 0 || resolved.pad_after != 0)
      return false;
  }
  return true;
}

}  // namespace

Kernel lower_conv(const Node& node, const Target& target) {
  const ops::Conv& conv = *node.op.as<ops::Conv>();
  const Value& weights = *node.input(1);
  if (!weights.constant()) refuse("its weights are computed in the run");
  const WeightLayout layout = weight_layout(node, conv.groups);
  if (layout.depth_sizes[2] == 1 && conv.groups > 1 && count_taps(conv.window) <= kMostTurns)
    return lower_depthwise(node, target);
  const Product form = {.bias = node.input(2) ? 2 : kUnused,
                        .epilogue = FusedSteps(conv.epilogue),
                        .is_packed = true,
                        .is_half = takes_half(weights, target)};
  const auto schedule = [=, window = conv.window](const StepShapes& shapes) {
    const Shape input = shapes.input(0);
    const Shape output = shapes.output();
    Product product = form;
    product.parameters = {.rows = element_count(output) / output[3],
                          .columns = layout.columns,
                          .depth = layout.depth(),
                          .a_row = input[3],
                          .a_column = 1,
                          .b_row = layout.row_quads(),
                          .c_row = output[3],
                          .c_column = 1,
                          .bias_column = 1,
                          .scale = 1,
                          .window = window_parameters(window, shapes)};
    const auto takes_each_pixel = [&](int axis) {
      const ops::WindowAxis resolved = window.resolve(axis, input[axis + 1]);
      return resolved.size == 1 && resolved.stride == 1 && output[axis + 1] == input[axis + 1];
    };
    product.reads_windows = !takes_each_pixel(0) || !takes_each_pixel(1);
    for (std::int64_t group = 0; group < layout.groups; ++group) {
      product.starts.push_back({group * layout.depth_sizes[2],
                                group * layout.depth() * layout.row_quads(), group * layout.columns,
                                group * layout.columns});
    }
    return schedule_product(target.limits, product);
  };
  return {fmt::format("conv_{}{}", form.is_half ? "f16" : "f32", form.epilogue.suffix()),
          present_operands(node), schedule, pack_weights(weights, layout, form.is_half)};
}

Kernel lower_pool(const Node& node, const Target& target) {
  using Function = ops::Reduce::Function;
  const ops::Pool pool = *node.op.as<ops::Pool>();
  const bool averages = pool.function == ops::Pool::Function::kAverage;
  const Dims& image = node.input(0)->shape();
  const bool is_global =
      all_constant(std::span(image).subspan(1, 2)) && covers_image(pool.window, to_shape(image));
  if (!is_global && count_taps(pool.window) > kMostTurns)
    refuse("its window has more than {} cells", kMostTurns);
  const auto schedule = [=](const StepShapes& shapes) {
    const Shape input = shapes.input(0);
    if (covers_image(pool.window, input)) {
      return schedule_reduction(target.limits, averages ? Function::kMean : Function::kMaximum,
                                input, {false, true, true, false});
    }
    const std::int64_t count = element_count(shapes.output());
    const glsl::PoolParameters parameters = {count, pool.window.resolve(0, input[1]).pad_after,
                                             pool.window.resolve(1, input[2]).pad_after,
                                             window_parameters(pool.window, shapes)};
    return Schedule{{dispatch_threads(
        specialize(Shader::kPool, target.limits.workgroup_size, {averages, pool.count_padding}),
        {kResult, 0}, to_words(parameters), count, count_taps(pool.window))}};
  };
  return {averages ? "average_pool_f32" : "max_pool_f32", {0}, schedule};
}

}  // namespace sanderling::vulkan
