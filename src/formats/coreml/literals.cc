#include "formats/coreml/literals.h"

#include <algorithm>

#include "base/checked.h"
#include "base/narrow.h"
#include "formats/coreml/codes.h"
#include "formats/refusals.h"
#include "graph/elements.h"

namespace sanderling::coreml {
namespace {

struct DataType {
  std::int64_t number;
  DType dtype;
  int code_bits = 0;  ///< For the integers that no DType has.
};

constexpr DataType kDataTypes[] = {
    {1, DType::kBool},        {2, DType::kString},    {10, DType::kFloat16},
    {11, DType::kFloat32},    {12, DType::kFloat64},  {13, DType::kBFloat16},
    {21, DType::kInt8},       {22, DType::kInt16},    {23, DType::kInt32},
    {24, DType::kInt64},      {25, DType::kInt4},     {31, DType::kUInt8},
    {32, DType::kUInt16},     {33, DType::kUInt32},   {34, DType::kUInt64},
    {35, DType::kUInt4},      {36, DType::kUInt2},    {37, DType::kUInt8, 1},
    {38, DType::kUInt8, 6},   {39, DType::kUInt8, 3}, {40, DType::kFloat8E4M3FN},
    {41, DType::kFloat8E5M2},
};

const DataType& find_data_type(std::int64_t number) {
  const auto* found = std::ranges::find(kDataTypes, number, &DataType::number);
  formats::support(found != std::end(kDataTypes), "element type number {}", number);
  return *found;
}

/// Nothing if the rank is open.
std::optional<Shape> read_shape(const Message& tensor_type) {
  if (tensor_type.integer(2) < 0) return std::nullopt;
  Shape shape;
  for (const Message& dimension : tensor_type.messages(3)) {
    if (dimension.message(2).flag(1)) return std::nullopt;
    shape.push_back(dimension.has(1) ? dimension.message(1).integer(1) : -1);
    formats::require(shape.back() >= 0 || !dimension.has(1), "a size is {}", shape.back());
  }
  return shape;
}

Tensor read_list(const Message& list) {
  std::vector<std::string> texts;
  Integers numbers;
  for (const Message& item : list.messages(1)) {
    const Message data = item.message(3).message(1);
    for (const std::string_view text : data.message(4).texts(1)) texts.emplace_back(text);
    for (const Message::Number field : {2, 5})
      std::ranges::copy(data.message(field).integers(1), std::back_inserter(numbers));
  }
  formats::support(texts.empty() != numbers.empty(), "a list of other than strings or integers");
  return texts.empty() ? make_tensor(numbers, {std::ssize(numbers)})
                       : make_tensor(texts, {std::ssize(texts)});
}

Tensor integers_as(DType dtype, const Integers& values) {
  formats::require(is_integer(dtype) || dtype == DType::kBool, "a tensor of {} holds integers",
                   to_string(dtype));
  Tensor list(dtype, {std::ssize(values)});
  Writer writer(list);
  for (std::int64_t i = 0; i < std::ssize(values); ++i)
    writer.set_integer(i, dtype == DType::kBool ? std::int64_t{values[i] != 0} : values[i]);
  return list;
}

}  // namespace

Port read_port(std::string_view name, const Message& type) {
  const Message held = type.has(5) ? type.message(5).message(1) : type;
  if (!held.has(1)) return {std::string(name)};
  const Message tensor_type = held.message(1);
  return {std::string(name), find_data_type(tensor_type.integer(1)).dtype, read_shape(tensor_type)};
}

Tensor LiteralReader::read(const Message& value) {
  const Message immediate = value.message(3);
  if (immediate.has(3)) return read_list(immediate.message(3));
  const Message type = value.message(2);
  formats::support(type.has(1), "a constant that is not a tensor");
  const std::int64_t data_type = type.message(1).integer(1);
  const std::optional<Shape> shape = read_shape(type.message(1));
  if (!shape || std::ranges::count(*shape, -1) > 0)
    fail(ErrorCode::kInvalidModel, "a constant has no fixed shape");
  return value.has(5) ? read_blob(value.message(5), data_type, *shape)
                      : read_immediate(immediate.message(1), data_type, *shape);
}

Tensor LiteralReader::read_immediate(const Message& data, std::int64_t data_type,
                                     const Shape& shape) {
  const DType dtype = find_data_type(data_type).dtype;
  if (element_count(shape) == 0) return {dtype, shape};
  const Message::Number field = data.choice();
  const Message values = data.message(field);
  if (field == 7) {
    const std::span<const std::byte> bytes = values.bytes(1);
    return from_bytes({TensorView(DType::kUInt8, {std::ssize(bytes)}, bytes), model_.owner},
                      data_type, shape);
  }
  Tensor list;
  if (field == 1 || field == 6) {
    list = values.reals(1, field == 1 ? DType::kFloat32 : DType::kFloat64, model_.owner);
  } else if (field == 4) {
    const std::vector<std::string_view> texts = values.texts(1);
    list = make_tensor(std::vector<std::string>(texts.begin(), texts.end()), {std::ssize(texts)});
  } else {
    list = integers_as(dtype, values.integers(1));
  }
  formats::require(list.dtype() == dtype && std::ssize(list) == element_count(shape),
                   "{}{} is given {} elements of {}", to_string(dtype), to_string(shape),
                   list.size(), to_string(list.dtype()));
  return reshaped(list, shape);
}

Tensor LiteralReader::read_blob(const Message& blob, std::int64_t data_type, const Shape& shape) {
  constexpr std::string_view kModelFolder = "@model_path/";
  constexpr std::uint32_t kMarker = 0xDEADBEEF;
  std::string_view file = blob.text(1);
  if (file.starts_with(kModelFolder)) file.remove_prefix(kModelFolder.size());
  const auto offset = static_cast<std::uint64_t>(blob.integer(2));
  const auto key = std::tuple(file, offset, data_type, shape);
  if (const auto found = blobs_.find(key); found != blobs_.end()) return found->second;

  // The offset is that of a record: a marker and a type in 32 bits, a size and an offset in 64.
  const Tensor record = files_.load(file, offset, 0, DType::kUInt8, {24});
  const std::byte* fields = record.bytes().data();
  formats::require(load_unaligned<std::uint32_t>(fields) == kMarker,
                   "weight file '{}' has no record at offset {}: it is damaged, or another model's",
                   file, offset);
  const DataType& type = find_data_type(data_type);
  formats::require(type.dtype != DType::kString, "a weight file cannot hold strings");
  const std::int64_t size = type.code_bits > 0 ? divide_up(element_count(shape) * type.code_bits, 8)
                                               : packed_byte_count(type.dtype, shape);
  formats::require(load_unaligned<std::int64_t>(fields, 1) == size,
                   "weight file '{}' has {} bytes for it at offset {}, but shape {} needs {}", file,
                   load_unaligned<std::uint64_t>(fields, 1), offset, to_string(shape), size);
  const Tensor bytes =
      files_.load(file, load_unaligned<std::uint64_t>(fields, 2), 0, DType::kUInt8, {size});
  return blobs_[key] = from_bytes(bytes, data_type, shape);
}

Tensor LiteralReader::from_bytes(const Tensor& bytes, std::int64_t data_type, const Shape& shape) {
  const DataType& type = find_data_type(data_type);
  formats::require(type.dtype != DType::kString, "strings are given as bytes");
  if (type.code_bits > 0 || is_sub_byte(type.dtype)) budget_.charge(bytes.size());
  if (type.code_bits > 0)
    return unpack_codes(bytes.bytes(), type.code_bits, shape, BitOrder::kLowestFirst, stop_);
  formats::require(std::ssize(bytes) == packed_byte_count(type.dtype, shape),
                   "{}{} is given {} bytes", to_string(type.dtype), to_string(shape), bytes.size());
  return stored_tensor(type.dtype, shape, bytes.bytes(), bytes.owner());
}

}  // namespace sanderling::coreml
