#include "formats/tflite/model_file.h"

#include <array>
#include <utility>

#include "base/packed_strings.h"
#include "formats/element_type.h"
#include "formats/tflite/builtin_names.h"

namespace sanderling::tflite {
namespace {

using formats::require;
using formats::support;

// By TFLite's type number.
constexpr auto kElementTypes = std::to_array<formats::ElementType>({
    {"float32", DType::kFloat32},
    {"float16", DType::kFloat16},
    {"int32", DType::kInt32},
    {"uint8", DType::kUInt8},
    {"int64", DType::kInt64},
    {"string", DType::kString},
    {"bool", DType::kBool},
    {"int16", DType::kInt16},
    {"complex64"},
    {"int8", DType::kInt8},
    {"float64", DType::kFloat64},
    {"complex128"},
    {"uint64", DType::kUInt64},
    {"resource"},
    {"variant"},
    {"uint32", DType::kUInt32},
    {"uint16", DType::kUInt16},
    {"int4"},
    {"bfloat16", DType::kBFloat16},
    {"int2"},
    {"uint4"},
    {"float8e4m3fn"},
    {"float8e5m2"},
});

DType dtype_of(const schema::Tensor& tensor) {
  return formats::find_dtype(kElementTypes, tensor.type());
}

std::vector<std::int32_t> read_zero_points(const schema::Quantization& parameters) {
  std::vector<std::int32_t> zero_points;
  for (const std::int64_t zero_point : numbers<std::int64_t>(parameters.zero_points())) {
    require(std::in_range<std::int32_t>(zero_point), "a zero point is {}", zero_point);
    zero_points.push_back(static_cast<std::int32_t>(zero_point));
  }
  // One zero point may serve every scale.
  if (zero_points.size() <= 1) {
    const std::int32_t shared = zero_points.empty() ? 0 : zero_points[0];
    zero_points.assign(length(parameters.scales()), shared);
  }
  return zero_points;
}

}  // namespace

ModelFile::ModelFile(const ModelBytes& model)
    : model_(model), root_(verified_root<schema::Model>(model.bytes, schema::ModelIdentifier())) {
  constexpr std::uint32_t kVersion = 3;
  require(root_ != nullptr, "the TFLite model is truncated or damaged");
  support(root_->version() == kVersion, "TFLite schema version {} is not supported, only {}",
          root_->version(), kVersion);
  budget_.add_file(model.bytes.size());
}

std::span<const std::byte> ModelFile::buffer(std::uint32_t index) const {
  if (index == 0 && length(root_->buffers()) == 0) return {};
  const schema::Buffer& buffer = element(root_->buffers(), index, "buffer");
  if (length(buffer.data()) > 0) {
    return std::as_bytes(std::span(buffer.data()->data(), buffer.data()->size()));
  }
  if (buffer.offset() <= 1) return {};
  require(buffer.offset() <= bytes().size() && buffer.size() <= bytes().size() - buffer.offset(),
          "buffer {} ends after the file, which may be truncated", index);
  return bytes().subspan(buffer.offset(), buffer.size());
}

std::string ModelFile::string(const flatbuffers::String* string) {
  budget_.charge(text(string).size());
  return std::string(text(string));
}

Integers ModelFile::integers(const flatbuffers::Vector<std::int32_t>* list) {
  budget_.charge(length(list) * sizeof(std::int32_t));
  return numbers<std::int64_t>(list);
}

std::string ModelFile::operator_type(const schema::Operator& op) {
  const auto& code = element(root_->operator_codes(), op.code_index(), "operator code");
  const std::string name = builtin_name(std::max<std::int32_t>(code.short_code(), code.code()));
  return name == "CUSTOM" ? "custom:" + string(code.custom_name()) : name;
}

Encoding ModelFile::encoding(const schema::Tensor& tensor) {
  const DType dtype = dtype_of(tensor);
  const schema::Quantization* parameters = tensor.quantization();
  // Converters leave parameters on float tensors, and a scale of 0 on plain integers.
  if (parameters == nullptr || !is_integer(dtype)) return {dtype};
  support(parameters->scheme_type() == schema::Scheme::NONE,
          "blockwise, multi-axis or custom quantisation");
  budget_.charge((length(parameters->scales()) + length(parameters->zero_points())) *
                 sizeof(float));
  const std::vector<float> scales = numbers<float>(parameters->scales());
  if (scales.empty() || scales == std::vector{0.0F}) return {dtype};
  support(element_size(dtype) <= sizeof(std::int32_t), "quantised {}", to_string(dtype));
  // Older converters give a bias the axis of its weights.
  const int axis = length(tensor.shape()) == 1 ? 0 : parameters->axis();
  return Encoding::quantized(dtype, Quantization{scales, read_zero_points(*parameters), axis});
}

std::optional<Tensor> ModelFile::data(const schema::Tensor& tensor) {
  support(tensor.sparsity() == nullptr, "sparse weights");
  support(tensor.external_buffer() == 0, "weights in another file");
  const std::span<const std::byte> stored = buffer(tensor.buffer());
  Shape shape = integers(tensor.shape());
  if (stored.empty() && element_count(shape) > 0) return std::nullopt;
  if (dtype_of(tensor) == DType::kString) {
    budget_.charge(stored.size());
    return stored.empty() ? Tensor(DType::kString, shape) : unpack_strings(stored, shape);
  }
  return Tensor(TensorView(dtype_of(tensor), std::move(shape), stored), model_.owner);
}

}  // namespace sanderling::tflite
