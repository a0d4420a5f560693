#include "formats/onnx/sparse_tensor.h"

#include "formats/refusals.h"
#include "graph/elements.h"

namespace sanderling::onnx {

Tensor load_dense(TensorLoader& loader, const SparseTensorMessage& sparse) {
  const Tensor values = loader.load(sparse.values);
  loader.budget().charge_dense(byte_count(values.dtype(), sparse.shape));
  Tensor dense(values.dtype(), sparse.shape);
  const auto count = static_cast<std::int64_t>(values.size());
  if (count == 0) return dense;

  // An index is a row of coordinates, or one position among all the elements.
  const Tensor indices = loader.load(sparse.indices);
  const bool is_flat = indices.shape() == Shape{count};
  formats::require(is_integer(indices.dtype()) &&
                       (is_flat || indices.shape() == Shape{count, std::ssize(sparse.shape)}),
                   "indices {}{} do not suit {} values of a sparse tensor {}",
                   to_string(indices.dtype()), to_string(indices.shape()), count,
                   to_string(sparse.shape));
  const Shape sizes = is_flat ? Shape{element_count(sparse.shape)} : sparse.shape;
  const Reader coordinates(indices);
  std::int64_t next = 0;
  for (std::int64_t i = 0; i < count; ++i) {
    std::int64_t position = 0;
    for (const std::int64_t size : sizes) {
      const std::int64_t index = coordinates.integer(next++);
      formats::require(index >= 0 && index < size, "sparse index {} is outside a size of {}", index,
                       size);
      position = position * size + index;
    }
    copy_elements(values, i, dense, position, 1);
  }
  return dense;
}

}  // namespace sanderling::onnx
