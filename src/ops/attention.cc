#include "ops/attention.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

using enum Attention::Role;

/// One query's weights, scaled to sum to 1.
void weigh_keys(const Attention& op, EvalContext& context, const Attention::Layout& layout,
                std::int64_t matrix, std::int64_t query, std::span<double> weights) {
  const auto element = [&](int role, std::int64_t row, std::int64_t column) {
    return context.reader(role).real(layout.offset(role, matrix) + row * layout.row_stride(role) +
                                     column * layout.column_stride(role));
  };
  double greatest = -std::numeric_limits<double>::infinity();
  for (std::int64_t key = 0; key < layout.keys; ++key) {
    double sum = 0;
    for (std::int64_t i = 0; i < layout.key_size; ++i)
      sum += element(kQueries, query, i) * element(kKeys, key, i);
    // Rounded, so that a huge mask swallows the score as it does in float32.
    weights[key] = static_cast<float>(sum * op.scale +
                                      (context.has_input(kMask) ? element(kMask, query, key) : 0));
    greatest = std::max(greatest, weights[key]);
    context.poll(1 + layout.key_size);
  }
  double total = 0;
  for (double& weight : weights) total += weight = std::exp(weight - greatest);
  for (double& weight : weights) weight = op.zeroes_nan && std::isnan(total) ? 0 : weight / total;
}

}  // namespace

std::int64_t Attention::Layout::offset(int tensor, std::int64_t matrix) const {
  std::int64_t offset = 0;
  for (std::size_t axis = batch.size(); axis-- > 0; matrix /= batch[axis]) {
    offset += matrix % batch[axis] * strides[tensor][axis];
  }
  return offset;
}

Attention::Layout Attention::layout(std::span<const Shape> operands, const Shape& result) const {
  const std::size_t rank = result.size();
  const Shape output = permute(result, inverse(result_order));
  Layout layout = {Shape(output.begin(), output.end() - 2),
                   output[rank - 2],
                   operands[kValues][orders[kValues][rank - 2]],
                   operands[kKeys][orders[kKeys].back()],
                   output.back(),
                   {}};
  for (const Role role : {kQueries, kKeys, kValues}) {
    layout.strides[role] = permute(broadcast_strides(operands[role], rank), orders[role]);
  }
  layout.strides[kMask] =
      broadcast_strides(operands.size() > kMask ? operands[kMask] : Shape(), rank);
  layout.strides[kResult] = permute(strides_of(result), inverse(result_order));
  return layout;
}

void Attention::infer(InferContext& context) const {
  const auto shape_of = [&](Role role) { return permute(context.input(role).shape, orders[role]); };
  const Dims keys = shape_of(kKeys);
  Dims queries = shape_of(kQueries);
  Dims values = shape_of(kValues);
  const std::size_t rank = keys.size();
  context.require(!provably_differ(queries.back(), keys.back()), "queries and keys differ in size");
  Dims transposed = keys;
  transposed.back() = std::exchange(transposed[rank - 2], 1);
  queries.back() = 1;
  Dims scores = broadcast_shapes(context, queries, transposed);
  if (context.has_input(kMask))
    scores = broadcast_shapes(context, scores, context.input(kMask).shape);
  context.require(!provably_differ(scores.back(), values[rank - 2]),
                  "there must be a value for each key");
  scores.back() = values[rank - 2] = 1;
  context.add_output(
      {Encoding{}, permute(broadcast_shapes(context, scores, values), result_order)});
}

void Attention::reference(EvalContext& context) const {
  std::vector<Shape> shapes;
  for (const Tensor& input : context.inputs()) shapes.push_back(input.shape());
  const Layout places = layout(shapes, context.output().shape());
  Tensor row = allocate_tensor(DType::kFloat64, {places.keys});
  const std::span<double> weights = row.mutable_values<double>();
  const Reader values = context.reader(kValues);
  Writer y = context.writer();
  for (std::int64_t matrix = 0; matrix < element_count(places.batch); ++matrix) {
    for (std::int64_t query = 0; query < places.queries; ++query) {
      weigh_keys(*this, context, places, matrix, query, weights);
      for (std::int64_t i = 0; i < places.value_size; ++i) {
        const std::int64_t first =
            places.offset(kValues, matrix) + i * places.column_stride(kValues);
        double sum = 0;
        for (std::int64_t key = 0; key < places.keys; ++key)
          sum += weights[key] * values.real(first + key * places.row_stride(kValues));
        y.set_real(places.offset(kResult, matrix) + query * places.row_stride(kResult) +
                       i * places.column_stride(kResult),
                   sum);
        context.poll(1 + places.keys);
      }
    }
  }
}

}  // namespace sanderling::ops
