#include "graph/type.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/checked.h"
#include "graph/elements.h"

namespace sanderling {
namespace {

/// How many scales a tensor of this shape needs.
Dim scale_count(const Quantization& quantization, Dims shape) {
  Dim& length = shape[quantization.axis];
  if (quantization.block_size == 0) return length;
  length = ceil_divide(length, quantization.block_size);
  return product(shape);
}

void verify_quantization(const Type& type) {
  const Quantization& quantization = *type.encoding.quantization;
  const auto require = [&](bool condition, const char* fault) {
    if (condition) return;
    fail(ErrorCode::kInvalidModel, "the quantisation of {} has {}", to_string(type), fault);
  };
  require(is_integer(type.dtype()) && element_size(type.dtype()) <= 4,
          "a type that cannot be quantised");
  require(!quantization.scales.empty(), "no scale");
  require(quantization.scales.size() == quantization.zero_points.size(),
          "different numbers of scales and zero points");
  const IntegerRange range = integer_range(type.dtype());
  for (const std::int32_t zero_point : quantization.zero_points) {
    require(zero_point >= range.lowest && zero_point <= range.highest,
            "a zero point outside its type");
  }
  // Block quantisers choose each sign so that the extreme gets the lowest code.
  const bool has_blocks = quantization.block_size > 0;
  for (const float scale : quantization.scales) {
    require(std::isfinite(scale) && (scale >= 0 || has_blocks), "a negative or non-finite scale");
  }
  if (type.encoding.is_per_tensor()) return;
  require(quantization.axis >= 0 && quantization.axis < type.rank(), "an axis outside its shape");
  require(quantization.block_size >= 0, "a negative block size");
  require(!provably_differ(scale_count(quantization, type.shape), std::ssize(quantization.scales)),
          "a number of scales that does not fit its shape");
}

bool can_have_contents(const Type& type) {
  const DType dtype = type.dtype();
  return type.is_ranked_tensor() &&
         (dtype == DType::kInt32 || dtype == DType::kInt64 || dtype == DType::kBool) &&
         !type.is_quantized() && all_constant(type.shape) &&
         product(type.shape).value() <= kSmallTensor;
}

}  // namespace

Encoding Encoding::quantized(DType dtype, Quantization quantization) {
  if (quantization.scales.size() == 1) {
    quantization.axis = 0;
    quantization.block_size = 0;
  }
  return {dtype, std::make_shared<const Quantization>(std::move(quantization))};
}

Encoding Encoding::quantized(DType dtype, float scale, std::int32_t zero_point) {
  return quantized(dtype, Quantization{{scale}, {zero_point}});
}

bool Encoding::operator==(const Encoding& other) const {
  if (dtype != other.dtype) return false;
  if (quantization == other.quantization) return true;
  return quantization && other.quantization && *quantization == *other.quantization;
}

void verify(const Type& type) {
  Shape least_shape;
  least_shape.reserve(type.shape.size());
  for (const Dim& dim : type.shape) least_shape.push_back(dim.is_constant() ? dim.value() : 1);
  element_count(least_shape);
  if (type.is_quantized()) verify_quantization(type);
}

bool conforms(const TensorView& tensor, const Type& type) {
  const auto fits = [](const Dim& promised, std::int64_t size) {
    return !promised.is_constant() || promised.value() == size;
  };
  return !type.is_ranked_tensor() ||
         (tensor.dtype() == type.dtype() && std::ranges::equal(type.shape, tensor.shape(), fits));
}

std::string to_string(const Type& type) {
  constexpr std::array kKinds = {"", "sequence of ", "optional ", "optional sequence of "};
  return fmt::format("{}{}{}", kKinds.at(static_cast<std::size_t>(type.kind)),
                     to_string(type.dtype()), type.has_rank ? to_string(type.shape) : "[...]");
}

Fact Fact::of(Tensor data, std::shared_ptr<const Quantization> quantization) {
  Fact fact{{{data.dtype(), std::move(quantization)}, to_dims(data.shape())}};
  fact.data = std::move(data);
  fact.complete();
  return fact;
}

void Fact::complete() {
  if (!data && !contents) return;
  if (!can_have_contents(type)) {
    contents.reset();
    return;
  }
  if (!data && type.dtype() == DType::kBool) {
    // No expression in sizes is a boolean: each is 0, 1 or unknown.
    for (Dim& element : *contents)
      element = element.is_constant() ? Dim(element != 0) : Dim::unknown();
  }
  if (!data && all_constant(*contents)) {
    data = allocate_tensor(type.dtype(), to_shape(type.shape));
    ensure(data->size() == contents->size(), "contents fill their tensor");
    Writer writer(*data);
    for (std::int64_t i = 0; i < writer.size(); ++i) writer.set_integer(i, (*contents)[i].value());
  }
  if (data) contents = to_dims(Reader(*data).integers());
}

}  // namespace sanderling
