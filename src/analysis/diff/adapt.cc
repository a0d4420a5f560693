#include "analysis/diff/adapt.h"

#include <algorithm>
#include <numeric>

#include "analysis/diff/layout.h"
#include "analysis/diff/reals.h"
#include "runtime/observe/capture.h"
#include "runtime/signature.h"

namespace sanderling::diffing {
namespace {

Tensor laid_out(const TensorView& tensor, const TensorInfo& input, const Stop& stop) {
  const Shape& shape = tensor.shape();
  if (fits(input, shape)) return copy_of(tensor, stop);
  // The channels move to the end, or from there.
  for (std::size_t direction = 0; direction < 2 && shape.size() > 2; ++direction) {
    Permutation order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin() + 1, direction == 0 ? order.begin() + 2 : order.end() - 1,
                order.end());
    Shape moved;
    for (const int axis : order) moved.push_back(shape[axis]);
    if (fits(input, moved)) return permuted(tensor, order, stop);
  }
  if (squeezed(shape) != squeezed(input.example_shape)) check_input_shape(input, shape);
  return reshaped(copy_of(tensor, stop), input.example_shape);
}

}  // namespace

Encoding encoding_of(const TensorInfo& input) {
  if (!input.quantization) return {input.dtype};
  return Encoding::quantized(input.dtype, *input.quantization);
}

Tensor adapt(const Offer& offer, const TensorInfo& input, const Stop& stop) {
  const DType dtype = offer.tensor.dtype();
  const auto owner = std::ranges::find_if(
      offer.meant_for, [&](const TensorInfo* each) { return each && each->dtype == dtype; });
  const bool has_owner = owner != offer.meant_for.end();
  const Encoding given = has_owner ? encoding_of(**owner) : Encoding{dtype};
  const Encoding wanted = encoding_of(input);
  Tensor tensor = laid_out(offer.tensor, input, stop);
  if (given == wanted) return tensor;
  // Integers that suit neither side, or fractions for plain integers, are more likely a mistake.
  const bool takes_reals = is_float(input.dtype) || input.quantization;
  const bool is_meant = offer.is_drawn || has_owner || (is_float(dtype) && takes_reals);
  if (!is_meant || dtype == DType::kString || input.dtype == DType::kString)
    check_input_type(input, dtype);
  return encode(reals_of(tensor, given, stop), tensor.shape(), wanted, stop);
}

}  // namespace sanderling::diffing
