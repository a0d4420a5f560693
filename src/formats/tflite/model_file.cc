#include "formats/tflite/model_file.h"

#include <array>
#include <utility>

#include "base/narrow.h"
#include "base/packed_strings.h"
#include "formats/element_type.h"
#include "formats/node_limit.h"
#include "formats/tflite/builtin_names.h"
#include "formats/tflite/sparse_tensor.h"
#include "graph/elements.h"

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
    {"int4", DType::kInt4},
    {"bfloat16", DType::kBFloat16},
    {"int2", DType::kInt2},
    {"uint4", DType::kUInt4},
    {"float8e4m3fn", DType::kFloat8E4M3FN},
    {"float8e5m2", DType::kFloat8E5M2},
});

DType dtype_of(const schema::Tensor& tensor) {
  return formats::find_dtype(kElementTypes, tensor.type());
}

const schema::Blocks* blocks_of(const schema::Tensor& tensor) {
  return tensor.quantization() != nullptr ? tensor.quantization()->scheme_as_Blocks() : nullptr;
}

/// The axis along which blocks lie, and their size.
std::pair<int, std::int64_t> block_extent(const schema::Blocks& blocks, const Integers& extents,
                                          int rank) {
  if (extents.empty()) return {rank - 1, blocks.size()};
  require(std::ssize(extents) == rank, "the shape of a block is {}", to_string(extents));
  support(std::ranges::count(extents, 1) >= rank - 1, "blocks that span several axes");
  const auto widest = std::ranges::max_element(extents);
  return {static_cast<int>(widest - extents.begin()), *widest};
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
    : model_(model),
      root_(verified_root<schema::Model>(model.bytes, schema::ModelIdentifier())),
      weight_files_(model, budget_) {
  constexpr std::uint32_t kVersion = 3;
  require(root_ != nullptr, "the TFLite model is truncated or damaged");
  support(root_->version() == kVersion, "TFLite schema version {} is not supported, only {}",
          root_->version(), kVersion);
  budget_.add_file(model.bytes.size());
  for (const schema::ExternalBuffer* buffer : tables(root_->external_buffers())) {
    external_buffers_.emplace(buffer->id(), buffer);
  }
  for (const schema::Subgraph* subgraph : tables(root_->subgraphs())) {
    formats::check_operator_count(length(subgraph->operators()));
    for (const schema::Tensor* tensor : tables(subgraph->tensors())) {
      if (blocks_of(*tensor) != nullptr) block_owners_.emplace(tensor, subgraph);
    }
  }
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
  // The scale of an int64 bias is implied by its product.
  if (parameters == nullptr || !is_integer(dtype) || element_size(dtype) > sizeof(std::int32_t)) {
    return {dtype};
  }
  if (const schema::Blocks* blocks = blocks_of(tensor)) {
    return Encoding::quantized(dtype, read_blocks(tensor, *blocks));
  }
  support(parameters->scheme_type() == schema::Scheme::NONE, "multi-axis or custom quantisation");
  budget_.charge((length(parameters->scales()) + length(parameters->zero_points())) *
                 sizeof(float));
  const std::vector<float> scales = numbers<float>(parameters->scales());
  if (scales.empty() || scales == std::vector{0.0F}) return {dtype};
  // Older converters give a bias the axis of its weights.
  const int axis = length(tensor.shape()) == 1 ? 0 : parameters->axis();
  return Encoding::quantized(dtype, Quantization{scales, read_zero_points(*parameters), axis});
}

Quantization ModelFile::read_blocks(const schema::Tensor& tensor, const schema::Blocks& blocks) {
  const auto parameters = [&](std::int32_t index) {
    const std::optional<Tensor> list =
        data(element(block_owners_.at(&tensor)->tensors(), index, "tensor"));
    require(list && list->dtype() != DType::kString, "the parameters of its blocks are missing");
    budget_.charge(list->bytes().size() / 2);
    return *list;
  };
  const auto rank = static_cast<int>(length(tensor.shape()));
  const auto [axis, size] = block_extent(blocks, integers(blocks.shape()), rank);
  require(rank > 0 && size > 0, "its blocks have size {}", size);
  Quantization quantization{.axis = axis, .block_size = size};
  const Tensor scales = parameters(blocks.scales());
  require(is_float(scales.dtype()), "the scales of its blocks are {}", to_string(scales.dtype()));
  for (const double scale : Reader(scales).reals()) {
    quantization.scales.push_back(static_cast<float>(scale));
  }
  quantization.zero_points.resize(scales.size());
  if (blocks.zero_points() < 0) return quantization;
  const Tensor given = parameters(blocks.zero_points());
  support(is_integer(given.dtype()) && element_size(given.dtype()) <= sizeof(std::int32_t),
          "zero points of {}", to_string(given.dtype()));
  const Integers zero_points = Reader(given).integers();
  quantization.zero_points.assign(zero_points.begin(), zero_points.end());
  return quantization;
}

Tensor ModelFile::external_data(const schema::Tensor& tensor) {
  const auto found = external_buffers_.find(tensor.external_buffer());
  require(found != external_buffers_.end(), "there is no external buffer {}",
          tensor.external_buffer());
  const schema::ExternalBuffer& buffer = *found->second;
  const std::string packing = string(buffer.packing());
  support(packing.empty() || packing == "unpacked", "external weights packed as '{}'", packing);
  support(tensor.sparsity() == nullptr && dtype_of(tensor) != DType::kString,
          "sparse weights or strings in another file");
  const schema::ExternalFile& file = element(root_->external_files(), buffer.file(), "weight file");
  return weight_files_.load(string(file.name()), buffer.offset(), buffer.size(), dtype_of(tensor),
                            integers(tensor.shape()));
}

std::optional<Tensor> ModelFile::data(const schema::Tensor& tensor) {
  if (tensor.external_buffer() != 0) return external_data(tensor);
  const std::span<const std::byte> stored = buffer(tensor.buffer());
  Shape shape = integers(tensor.shape());
  if (const schema::Sparsity* sparsity = tensor.sparsity()) {
    return densify(*this, *sparsity, dtype_of(tensor), shape, stored);
  }
  if (stored.empty() && element_count(shape) > 0) return std::nullopt;
  if (dtype_of(tensor) == DType::kString) {
    budget_.charge(stored.size());
    return stored.empty() ? Tensor(DType::kString, shape) : unpack_strings(stored, shape);
  }
  if (is_sub_byte(dtype_of(tensor))) budget_.charge(stored.size() / 4);
  return stored_tensor(dtype_of(tensor), std::move(shape), stored, model_.owner);
}

}  // namespace sanderling::tflite
