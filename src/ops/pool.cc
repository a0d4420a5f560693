#include "ops/pool.h"

#include <algorithm>
#include <limits>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"
#include "ops/reduce.h"

namespace sanderling::ops {

std::int64_t Pool::divisor(const WindowAxis& axis, std::int64_t output, std::int64_t input) const {
  if (!count_padding) return axis.taps_within(output, 0, input).count();
  return axis.taps_within(output, -axis.pad_before, input + axis.pad_after).count();
}

void Pool::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(x.rank() == 4, "the input must have rank 4");
  const Encoding& encoding = context.movable_encoding(0);
  const Encoding result = function == Function::kMaximum ? encoding : context.result_encoding();
  context.support(is_float(x.dtype()) || x.is_quantized() ||
                      (function == Function::kMaximum && is_8_bit(x.dtype())),
                  "pooling is not implemented for {}", to_string(x.dtype()));
  context.require(result.is_per_tensor() == x.is_quantized(),
                  "the input and the result must both be float, or both have one scale");
  context.add_output({result,
                      {x.shape[0], window.output_size(context, 0, x.shape[1]),
                       window.output_size(context, 1, x.shape[2]), x.shape[3]}});
}

void Pool::reference(EvalContext& context) const {
  const Shape& shape = context.input(0).shape();
  const Encoding& encoding = context.encoding(0);
  const WindowAxis rows = window.resolve(0, shape[1]);
  const WindowAxis columns = window.resolve(1, shape[2]);
  // Both functions work on the stored numbers, so that integer sums are exact.
  const Reader x(context.input(0));
  Writer stored(context.output());
  Writer result = context.writer();
  const double zero_point = encoding.quantization ? encoding.zero_point() : 0;

  IndexWalk index(context.output().shape());
  for (std::int64_t i = 0; i < result.size(); ++i, index.next()) {
    const WindowAxis::Taps row_taps = rows.taps_within(index[1], 0, shape[1]);
    const WindowAxis::Taps column_taps = columns.taps_within(index[2], 0, shape[2]);
    double greatest = -std::numeric_limits<double>::infinity();
    double sum = 0;
    for (std::int64_t row = row_taps.first; row < row_taps.end; ++row) {
      const std::int64_t line = (index[0] * shape[1] + rows.position(index[1], row)) * shape[2];
      for (std::int64_t column = column_taps.first; column < column_taps.end; ++column) {
        const double value =
            x.real((line + columns.position(index[2], column)) * shape[3] + index[3]);
        greatest = std::max(greatest, value);
        sum += value - zero_point;
        context.poll();
      }
    }
    const auto count = static_cast<double>(divisor(rows, index[1], shape[1]) *
                                           divisor(columns, index[2], shape[2]));
    if (function == Function::kMaximum) {
      stored.set_real(i, greatest);
    } else if (encoding.quantization) {
      result.set_steps(i, quantized_mean(static_cast<float>(sum), static_cast<float>(count),
                                         encoding.scale(), context.result_encoding().scale()));
    } else {
      result.set_real(i, sum / count);
    }
    context.poll();
  }
}

}  // namespace sanderling::ops
