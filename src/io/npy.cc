#include "io/npy.h"

#include <fmt/format.h>
#include <sanderling/tensor_file.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include "base/checked.h"
#include "base/mapped_file.h"
#include "base/tensor.h"
#include "io/npy_strings.h"

namespace sanderling::io {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kLengthOffset = 8;  // The magic and two bytes of version come first.

struct TypeCode {
  std::string_view code;
  DType dtype;
};

constexpr auto kTypeCodes = std::to_array<TypeCode>({
    {"b1", DType::kBool},
    {"f2", DType::kFloat16},
    {"f4", DType::kFloat32},
    {"f8", DType::kFloat64},
    {"i1", DType::kInt8},
    {"i2", DType::kInt16},
    {"i4", DType::kInt32},
    {"i8", DType::kInt64},
    {"u1", DType::kUInt8},
    {"u2", DType::kUInt16},
    {"u4", DType::kUInt32},
    {"u8", DType::kUInt64},
});

struct Header {
  DType dtype = DType::kFloat32;
  bool is_big_endian = false;
  bool is_column_major = false;
  Shape shape;
  std::int64_t string_width = 0;  // If not 0, each element is a string of so many of `dtype`.
};

void require(bool condition, std::string_view fault) {
  if (!condition) fail(ErrorCode::kInvalidFile, "{}", fault);
}

std::string_view skip(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

/// The header is a Python dictionary. Gives its text from the start of one key's value.
std::string_view find_value(std::string_view header, std::string_view key) {
  const std::size_t at = header.find(key);
  const std::size_t colon = header.find(':', at);
  if (colon == std::string_view::npos) fail(ErrorCode::kInvalidFile, "its header has no '{}'", key);
  return skip(header.substr(colon + 1), " ");
}

void parse_type(std::string_view text, Header& header) {
  if (text.starts_with('[')) fail(ErrorCode::kUnsupported, "it holds records, not numbers");
  require(text.starts_with('\'') || text.starts_with('"'), "its header's element type is damaged");
  const std::string_view description = text.substr(1, text.find(text[0], 1) - 1);
  const std::string_view code = skip(description, "<>|=");
  header.is_big_endian = description.starts_with('>');
  if (code.starts_with('S') || code.starts_with('U')) {
    std::from_chars(code.data() + 1, code.data() + code.size(), header.string_width);
    require(header.string_width > 0, "its header's element type is damaged");
    header.dtype = code[0] == 'S' ? DType::kUInt8 : DType::kUInt32;
    return;
  }
  if (code == "O") fail(ErrorCode::kUnsupported, "it holds pickled objects; save strings as `str`");
  const auto type = std::ranges::find(kTypeCodes, code, &TypeCode::code);
  if (type == kTypeCodes.end()) {
    fail(ErrorCode::kUnsupported,
         "its element type '{:.16}' is not a real number, a boolean or a string", description);
  }
  header.dtype = type->dtype;
}

Shape parse_shape(std::string_view text) {
  constexpr std::string_view kFault = "its header's shape is damaged";
  require(text.starts_with('('), kFault);
  Shape shape;
  for (text = skip(text.substr(1), " "); !text.starts_with(')');) {
    std::int64_t size = 0;
    const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), size);
    require(error == std::errc() && size >= 0, kFault);
    shape.push_back(size);
    text = skip(text.substr(rest - text.data()), "L, ");  // Python 2 ends a long with L.
  }
  return shape;
}

Header parse_header(std::string_view text) {
  Header header;
  parse_type(find_value(text, "descr"), header);
  const std::string_view order = find_value(text, "fortran_order");
  header.is_column_major = order.starts_with("True");
  require(header.is_column_major || order.starts_with("False"), "its header's order is damaged");
  header.shape = parse_shape(find_value(text, "shape"));
  return header;
}

/// Splits a file into the text of its header and its elements.
std::pair<std::string_view, std::span<const std::byte>> split(std::span<const std::byte> bytes) {
  constexpr std::string_view kTruncated = "it is truncated inside its header";
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  require(!text.empty(), "it is empty");
  require(!text.starts_with("PK"), "it is a zip or .npz archive; give one .npy file from it");
  require(text.starts_with(kMagic), "it is not a NumPy .npy file");
  require(text.size() >= kLengthOffset + sizeof(std::uint32_t), kTruncated);
  const int version = std::to_integer<int>(bytes[kMagic.size()]);
  if (version < 1 || version > 3) {
    fail(ErrorCode::kUnsupported, ".npy version {} is not supported, only 1 to 3", version);
  }
  const std::size_t start = kLengthOffset + (version == 1 ? 2 : 4);
  const std::size_t length = version == 1 ? load_unaligned<std::uint16_t>(&bytes[kLengthOffset])
                                          : load_unaligned<std::uint32_t>(&bytes[kLengthOffset]);
  require(length <= text.size() - start, kTruncated);
  return {text.substr(start, length), bytes.subspan(start + length)};
}

Tensor to_row_major(const TensorView& stored) {
  const Shape& shape = stored.shape();
  const Integers strides = strides_of(shape);
  Tensor tensor = allocate_tensor(stored.dtype(), shape);
  const std::int64_t count = element_count(shape);
  for (std::int64_t from = 0; from < count; ++from) {
    std::int64_t to = 0;
    std::int64_t rest = from;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      to += rest % shape[axis] * strides[axis];
      rest /= shape[axis];
    }
    copy_elements(stored, from, tensor, to, 1);
  }
  return tensor;
}

void swap_byte_order(Tensor& tensor) {
  const std::size_t size = element_size(tensor.dtype());
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    std::ranges::reverse(bytes.subspan(at, size));
  }
}

std::string header_text(std::string_view type_code, const Shape& shape) {
  constexpr std::int64_t kAlignment = 64;
  constexpr std::int64_t kStart = kLengthOffset + sizeof(std::uint16_t);
  const std::string dictionary =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{})}}", type_code,
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  const std::int64_t length = round_up(kStart + std::ssize(dictionary) + 1, kAlignment) - kStart;
  return fmt::format("{}\1{}{}{}{:{}}\n", kMagic, '\0', static_cast<char>(length % 256),
                     static_cast<char>(length / 256), dictionary, length - 1);
}

}  // namespace

Tensor parse_npy(std::span<const std::byte> bytes) {
  const auto [text, elements] = split(bytes);
  const Header header = parse_header(text);
  Shape units = header.shape;
  if (header.string_width > 0) units.push_back(header.string_width);
  const std::int64_t size = byte_count(header.dtype, units);
  if (std::ssize(elements) != size) {
    fail(ErrorCode::kInvalidFile, "it is {}: {}{} needs {} bytes, and it has {}",
         std::ssize(elements) < size ? "truncated" : "more than one array", to_string(header.dtype),
         to_string(units), size, elements.size());
  }
  Tensor tensor = Tensor::copy_of(TensorView(header.dtype, units, elements));
  if (header.is_big_endian) swap_byte_order(tensor);
  if (header.string_width > 0) tensor = from_fixed_width(tensor, header.shape, header.string_width);
  return header.is_column_major ? to_row_major(tensor) : tensor;
}

NpyFile to_npy(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) {
    const auto [code, units] = to_fixed_width(tensor);
    return {header_text(code, tensor.shape()), units};
  }
  const auto type = std::ranges::find(kTypeCodes, tensor.dtype(), &TypeCode::dtype);
  if (type == kTypeCodes.end()) {
    fail(ErrorCode::kUnsupported, ".npy files cannot hold {}", to_string(tensor.dtype()));
  }
  return {header_text(type->code, tensor.shape()), tensor};
}

}  // namespace sanderling::io

namespace sanderling {

Tensor load_npy(const std::filesystem::path& path) {
  return with_context([&] { return io::parse_npy(MappedFile(path).bytes()); },
                      [&] { return fmt::format("cannot read '{}'", path.string()); });
}

}  // namespace sanderling
