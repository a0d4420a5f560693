#include "ops/algebra.h"

#include <algorithm>
#include <cmath>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"
#include "ops/walk.h"

namespace sanderling::ops {
namespace {

template <typename T>
std::span<const T> before_matrix(const std::vector<T>& shape) {
  return std::span(shape).first(shape.size() - 2);
}

/// Gaussian elimination with partial pivoting, which overwrites the matrix.
double eliminate(std::span<double> matrix, std::int64_t size, EvalContext& context) {
  const auto row = [&](std::int64_t index) { return matrix.subspan(index * size, size); };
  double determinant = 1;
  for (std::int64_t column = 0; column < size; ++column) {
    std::int64_t pivot = column;
    for (std::int64_t i = column + 1; i < size; ++i) {
      if (std::abs(row(i)[column]) > std::abs(row(pivot)[column])) pivot = i;
    }
    if (pivot != column) std::ranges::swap_ranges(row(pivot), row(column));
    const std::span<const double> leader = row(column);
    determinant *= pivot == column ? leader[column] : -leader[column];
    for (std::int64_t i = column + 1; i < size && leader[column] != 0; ++i) {
      const double factor = row(i)[column] / leader[column];
      for (std::int64_t k = column + 1; k < size; ++k) row(i)[k] -= factor * leader[k];
      context.poll(size);
    }
  }
  return determinant;
}

}  // namespace

void Determinant::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(is_float(x.dtype()), "the operand must hold floats");
  context.require(x.rank() >= 2 && !provably_differ(x.shape.back(), x.shape[x.rank() - 2]),
                  "the operand's matrices are not square");
  context.add_output({x.encoding, Dims(x.shape.begin(), x.shape.end() - 2)});
}

void Determinant::reference(EvalContext& context) const {
  const std::int64_t size = context.input(0).shape().back();
  Tensor scratch = allocate_tensor(DType::kFloat64, {size, size});
  const std::span<double> matrix = scratch.mutable_values<double>();
  const Reader x = context.reader(0);
  Writer y = context.writer();
  std::int64_t position = 0;
  for (std::int64_t i = 0; i < y.size(); ++i) {
    for (double& element : matrix) {
      element = x.real(position++);
      context.poll();
    }
    y.set_real(i, eliminate(matrix, size, context));
    context.poll();
  }
}

void WrappingMatMul::infer(InferContext& context) const {
  const Type& a = context.input(0);
  const Type& b = context.input(1);
  context.require(is_integer(a.dtype()) && !a.is_quantized() && a.encoding == b.encoding,
                  "the operands must be integers of one type");
  context.require(a.rank() >= 2 && b.rank() >= 2, "the operands must have rank 2 or more");
  context.require(!provably_differ(a.shape.back(), b.shape[b.rank() - 2]),
                  "the inner sizes differ");
  Dims shape = broadcast_shapes(context, before_matrix(a.shape), before_matrix(b.shape));
  shape.push_back(a.shape[a.rank() - 2]);
  shape.push_back(b.shape.back());
  context.add_output({a.encoding, std::move(shape)});
}

void WrappingMatMul::reference(EvalContext& context) const {
  const Shape& shape = context.output().shape();
  const std::int64_t rows = shape[shape.size() - 2];
  const std::int64_t columns = shape.back();
  const std::int64_t depth = context.input(0).shape().back();
  const auto matrices = [&](int operand) {
    return StridedWalk::broadcasting(before_matrix(context.input(operand).shape()),
                                     before_matrix(shape));
  };
  StridedWalk a_matrices = matrices(0);
  StridedWalk b_matrices = matrices(1);
  const Reader a = context.reader(0);
  const Reader b = context.reader(1);
  Writer y = context.writer();
  for (std::int64_t first = 0; first < y.size(); first += rows * columns) {
    const std::int64_t a_first = a_matrices.next() * rows * depth;
    const std::int64_t b_first = b_matrices.next() * depth * columns;
    for (std::int64_t i = 0; i < rows * columns; ++i) {
      std::uint64_t sum = 0;
      for (std::int64_t k = 0; k < depth; ++k) {
        sum += static_cast<std::uint64_t>(a.integer(a_first + i / columns * depth + k)) *
               static_cast<std::uint64_t>(b.integer(b_first + k * columns + i % columns));
        context.poll();
      }
      y.set_integer(first + i, static_cast<std::int64_t>(sum));
      context.poll();
    }
  }
}

}  // namespace sanderling::ops
