#include "ops/conv.h"

#include "ops/indexing.h"
#include "ops/product.h"

namespace sanderling::ops {

void Conv::infer(InferContext& context) const {
  const Type& x = context.input(0);
  const Type& weights = context.input(1);
  context.require(x.rank() == 4 && weights.rank() == 4, "the input and weights must have rank 4");
  context.support(all_constant(weights.shape), "the weights' shape is not fixed");
  const Shape sizes = to_shape(weights.shape);
  context.require(sizes[weight_axes.height] == window.axes[0].size &&
                      sizes[weight_axes.width] == window.axes[1].size,
                  "the window's size is not that of the weights");
  const std::int64_t channels = sizes[weight_axes.output];
  context.require(groups >= 1 && channels % groups == 0,
                  "{} output channels do not split into {} groups", channels, groups);
  const Dim input_channels = Dim(groups) * sizes[weight_axes.input];
  context.require(!provably_differ(x.shape[3], input_channels),
                  "the weights take {} input channels", input_channels.value());
  check_product(context, weight_axes.output);
  const Dims shape = {x.shape[0], window.output_size(context, 0, x.shape[1]),
                      window.output_size(context, 1, x.shape[2]), channels};
  infer_epilogue(context, epilogue, {context.result_encoding(), shape});
}

void Conv::reference(EvalContext& context) const {
  ReferenceProduct product(context);
  const Shape& input_shape = product.input.shape();
  const Shape& output_shape = context.output().shape();
  const double* input = product.input.values<double>().data();
  const double* weights = product.weights.values<double>().data();
  const Integers input_strides = strides_of(input_shape);
  const Integers weight_strides = strides_of(product.weights.shape());
  const WindowAxis rows = window.resolve(0, input_shape[1]);
  const WindowAxis columns = window.resolve(1, input_shape[2]);
  const std::int64_t group_inputs = input_shape[3] / groups;
  const std::int64_t group_outputs = output_shape[3] / groups;
  const std::int64_t weight_step = weight_strides[weight_axes.input];

  IndexWalk index(output_shape);
  const std::int64_t count = element_count(output_shape);
  for (std::int64_t i = 0; i < count; ++i, index.next()) {
    const std::int64_t channel = index[3];
    const std::int64_t group = index[0] * input_strides[0] + channel / group_outputs * group_inputs;
    const WindowAxis::Taps row_taps = rows.taps_within(index[1], 0, input_shape[1]);
    const WindowAxis::Taps column_taps = columns.taps_within(index[2], 0, input_shape[2]);
    double sum = 0;
    for (std::int64_t row = row_taps.first; row < row_taps.end; ++row) {
      for (std::int64_t column = column_taps.first; column < column_taps.end; ++column) {
        const std::int64_t pixel = group + rows.position(index[1], row) * input_strides[1] +
                                   columns.position(index[2], column) * input_strides[2];
        const std::int64_t tap = channel * weight_strides[weight_axes.output] +
                                 row * weight_strides[weight_axes.height] +
                                 column * weight_strides[weight_axes.width];
        for (std::int64_t k = 0; k < group_inputs; ++k) {
          sum += input[pixel + k] * weights[tap + k * weight_step];
        }
        context.poll(group_inputs + 1);
      }
    }
    product.store(i, channel, sum);
  }
  apply_epilogue(context, epilogue);
}

}  // namespace sanderling::ops
