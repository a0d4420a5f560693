#include "formats/onnx/tensors.h"

#include <array>
#include <cstring>

#include "base/narrow.h"
#include "formats/element_type.h"

namespace sanderling::onnx {
namespace {

// By ONNX's type number.
constexpr auto kDataTypes = std::to_array<formats::ElementType>({
    {"undefined"},
    {"float", DType::kFloat32},
    {"uint8", DType::kUInt8},
    {"int8", DType::kInt8},
    {"uint16", DType::kUInt16},
    {"int16", DType::kInt16},
    {"int32", DType::kInt32},
    {"int64", DType::kInt64},
    {"string", DType::kString},
    {"bool", DType::kBool},
    {"float16", DType::kFloat16},
    {"double", DType::kFloat64},
    {"uint32", DType::kUInt32},
    {"uint64", DType::kUInt64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", DType::kBFloat16},
    {"float8e4m3fn", DType::kFloat8E4M3FN},
    {"float8e4m3fnuz", DType::kFloat8E4M3FNUZ},
    {"float8e5m2", DType::kFloat8E5M2},
    {"float8e5m2fnuz", DType::kFloat8E5M2FNUZ},
    {"uint4", DType::kUInt4},
    {"int4", DType::kInt4},
    {"float4e2m1", DType::kFloat4E2M1FN},
    {"float8e8m0", DType::kFloat8E8M0FNU},
    {"uint2", DType::kUInt2},
    {"int2", DType::kInt2},
    {"float6e2m3"},
    {"float6e3m2"},
});

/// Each number's low bytes are one element.
Tensor narrow(const Integers& numbers, DType dtype, const Shape& shape) {
  formats::require(std::ssize(numbers) == element_count(shape), "shape {} does not fit {} values",
                   to_string(shape), numbers.size());
  Tensor tensor = allocate_tensor(dtype, shape);
  const std::size_t size = element_size(dtype);
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    std::memcpy(&tensor.mutable_bytes()[i * size], &numbers[i], size);
  }
  return tensor;
}

}  // namespace

DType to_dtype(std::int64_t data_type) {
  formats::require(data_type > 0, "the element type is missing");
  return formats::find_dtype(kDataTypes, data_type);
}

TensorLoader::TensorLoader(const ModelBytes& model)
    : owner_(model.owner), external_data_(model, budget_) {
  budget_.add_file(model.bytes.size());
}

Tensor TensorLoader::load(const TensorMessage& tensor) {
  const DType dtype = to_dtype(tensor.data_type);
  if (dtype == DType::kString) {
    return make_tensor(std::vector<std::string>(tensor.strings.begin(), tensor.strings.end()),
                       tensor.shape);
  }
  if (tensor.is_external) return load_external(external_data_, tensor, dtype);
  if (tensor.raw_data) {
    if (is_sub_byte(dtype)) budget_.charge(tensor.raw_data->size());
    return stored_tensor(dtype, tensor.shape, std::as_bytes(std::span(*tensor.raw_data)), owner_);
  }
  if (dtype == DType::kFloat32) return make_tensor(tensor.floats, tensor.shape);
  if (dtype == DType::kFloat64) return make_tensor(tensor.doubles, tensor.shape);
  if (!is_sub_byte(dtype)) return narrow(tensor.integers, dtype, tensor.shape);
  const Tensor packed = narrow(tensor.integers, DType::kUInt8, {std::ssize(tensor.integers)});
  return stored_tensor(dtype, tensor.shape, packed.bytes(), nullptr);
}

}  // namespace sanderling::onnx
