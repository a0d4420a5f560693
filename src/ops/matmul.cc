#include "ops/matmul.h"

#include "ops/indexing.h"
#include "ops/product.h"

namespace sanderling::ops {
namespace {

/// The axes before the last two.
template <typename T>
std::span<const T> batch_of(const std::vector<T>& shape) {
  return std::span(shape).first(shape.size() - 2);
}

}  // namespace

void MatMul::infer(InferContext& context) const {
  const Type& a = context.input(0);
  const Type& b = context.input(1);
  context.require(a.rank() >= 2 && b.rank() >= 2, "the operands must have rank 2 or more");
  const int depth_axis = b.rank() - (transpose_b ? 1 : 2);
  const int column_axis = b.rank() - (transpose_b ? 2 : 1);
  context.require(!provably_differ(a.shape.back(), b.shape[depth_axis]), "the inner sizes differ");
  check_product(context, column_axis);
  Dims shape = broadcast_shapes(context, batch_of(a.shape), batch_of(b.shape));
  shape.push_back(a.shape[a.rank() - 2]);
  shape.push_back(b.shape[column_axis]);
  infer_epilogue(context, epilogue, {context.result_encoding(), std::move(shape)});
}

void MatMul::reference(EvalContext& context) const {
  ReferenceProduct product(context);
  const Shape& shape = context.output().shape();
  const std::size_t rank = shape.size();
  const std::int64_t depth = product.input.shape().back();
  const double* a = product.input.values<double>().data();
  const double* b = product.weights.values<double>().data();

  // Strides over the output's axes, which find the start of a row of a and of a column of b.
  Integers a_strides = broadcast_strides(product.input.shape(), rank);
  Integers b_strides = broadcast_strides(product.weights.shape(), rank);
  a_strides[rank - 1] = 0;
  b_strides[rank - 2] = 0;
  b_strides[rank - 1] = transpose_b ? depth : 1;
  const std::int64_t b_step = transpose_b ? 1 : shape.back();

  IndexWalk index(shape);
  const std::int64_t count = element_count(shape);
  for (std::int64_t i = 0; i < count; ++i, index.next()) {
    const std::int64_t row = index.offset(a_strides);
    const std::int64_t column = index.offset(b_strides);
    double sum = 0;
    for (std::int64_t k = 0; k < depth; ++k) {
      sum += a[row + k] * b[column + k * b_step];
      context.poll();
    }
    product.store(i, index[rank - 1], sum);
  }
  apply_epilogue(context, epilogue);
}

}  // namespace sanderling::ops
