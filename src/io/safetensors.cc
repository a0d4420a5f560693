#include "io/safetensors.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/checked.h"
#include "base/mapped_file.h"
#include "base/tensor.h"
#include "io/atomic_file.h"

namespace sanderling::io {
namespace {

using Json = nlohmann::json;

constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);
constexpr std::uint64_t kLongestHeader = 100'000'000;  // The format's own limit.
constexpr const char* kMetadataKey = "__metadata__";

struct TypeName {
  DType dtype;
  std::string_view name;
};
constexpr auto kTypeNames = std::to_array<TypeName>({
    {DType::kBool, "BOOL"},
    {DType::kUInt8, "U8"},
    {DType::kInt8, "I8"},
    {DType::kFloat8E5M2, "F8_E5M2"},
    {DType::kFloat8E4M3FN, "F8_E4M3"},
    {DType::kInt16, "I16"},
    {DType::kUInt16, "U16"},
    {DType::kFloat16, "F16"},
    {DType::kBFloat16, "BF16"},
    {DType::kInt32, "I32"},
    {DType::kUInt32, "U32"},
    {DType::kFloat32, "F32"},
    {DType::kFloat64, "F64"},
    {DType::kInt64, "I64"},
    {DType::kUInt64, "U64"},
});

void require(bool condition, const char* fault) {
  if (!condition) fail(ErrorCode::kInvalidFile, "{}", fault);
}

/// The library would cast a fraction, or a number out of range, without a word.
const Json& whole_numbers(const Json& list) {
  require(std::ranges::all_of(list, &Json::is_number_unsigned),
          "its shape and offsets must be whole numbers, and not negative");
  return list;
}

Tensor read_tensor(const Json& entry, std::span<const std::byte> data,
                   const std::shared_ptr<const MappedFile>& file) {
  const auto* type =
      std::ranges::find(kTypeNames, entry.at("dtype").get<std::string>(), &TypeName::name);
  require(type != kTypeNames.end(), "its type is unknown");
  const auto [begin, end] =
      whole_numbers(entry.at("data_offsets")).get<std::array<std::uint64_t, 2>>();
  require(begin <= end && end <= data.size(),
          "it lies beyond the end of the file, which may be cut short");
  const auto shape = whole_numbers(entry.at("shape")).get<Shape>();
  try {
    return {TensorView(type->dtype, shape, data.subspan(begin, end - begin)), file};
  } catch (const Error& error) {
    fail(ErrorCode::kInvalidFile, "{}", error.what());
  }
}

std::string header_of(const Safetensors& content) {
  Json header = {{kMetadataKey, content.metadata}};
  std::size_t offset = 0;
  for (const auto& [name, tensor] : content.tensors) {
    const auto* type = std::ranges::find(kTypeNames, tensor.dtype(), &TypeName::dtype);
    if (type == kTypeNames.end() || name == kMetadataKey) {
      fail(ErrorCode::kUnsupported, "safetensors cannot hold {} tensor '{}'",
           to_string(tensor.dtype()), name);
    }
    const std::size_t end = offset + tensor.bytes().size();
    header[name] = {
        {"dtype", type->name}, {"shape", tensor.shape()}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  try {
    std::string text = header.dump();
    text.resize(round_up(std::ssize(text), kLengthBytes), ' ');
    return text;
  } catch (const Json::exception&) {
    fail(ErrorCode::kUnsupported, "safetensors cannot hold a name that is not UTF-8");
  }
}

}  // namespace

Safetensors read_safetensors(const std::filesystem::path& path) {
  const auto file = std::make_shared<const MappedFile>(path);
  const std::span<const std::byte> bytes = file->bytes();
  require(!bytes.empty(), "it is empty");
  require(bytes.size() > kLengthBytes && bytes[kLengthBytes] == std::byte{'{'},
          "it is not a safetensors file");
  const auto length = load_unaligned<std::uint64_t>(bytes.data());
  require(length <= kLongestHeader && length <= bytes.size() - kLengthBytes,
          "its header is cut short or damaged");
  const std::span<const std::byte> data = bytes.subspan(kLengthBytes + length);
  Safetensors content;
  try {
    const auto* text = reinterpret_cast<const char*>(bytes.data()) + kLengthBytes;
    const Json header = Json::parse(text, text + length);
    for (const auto& entry : header.items()) {
      if (entry.key() == kMetadataKey) {
        entry.value().get_to(content.metadata);
        continue;
      }
      content.tensors[entry.key()] =
          with_context([&] { return read_tensor(entry.value(), data, file); },
                       [&] { return fmt::format("tensor '{}'", entry.key()); });
    }
  } catch (const Json::exception& error) {
    fail(ErrorCode::kInvalidFile, "its header is damaged: {}", error.what());
  }
  std::size_t covered = 0;
  for (const auto& [name, tensor] : content.tensors) covered += tensor.bytes().size();
  require(covered == data.size(), "its tensors do not add up to its size");
  return content;
}

void write_safetensors(const std::filesystem::path& path, const Safetensors& content,
                       const Stop& stop) {
  const std::string header = header_of(content);
  const std::array<std::uint64_t, 1> length = {header.size()};
  AtomicFile file(path);
  file.write(std::as_bytes(std::span(length)), stop);
  file.write(std::as_bytes(std::span(header)), stop);
  for (const auto& [name, tensor] : content.tensors) file.write(tensor.bytes(), stop);
  file.commit(stop);
}

}  // namespace sanderling::io
