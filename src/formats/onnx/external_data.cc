#include "formats/onnx/external_data.h"

#include <algorithm>
#include <charconv>

#include "formats/refusals.h"

namespace sanderling::onnx {
namespace {

using formats::require;

std::optional<std::string_view> find_entry(const TensorMessage& tensor, std::string_view key) {
  const auto entry = std::ranges::find(tensor.external_data, key, &Property::key);
  if (entry == tensor.external_data.end()) return std::nullopt;
  return entry->value;
}

std::uint64_t find_number(const TensorMessage& tensor, std::string_view key) {
  const std::optional<std::string_view> text = find_entry(tensor, key);
  if (!text) return 0;
  std::uint64_t number = 0;
  const char* end = text->data() + text->size();
  const auto [rest, error] = std::from_chars(text->data(), end, number);
  require(error == std::errc() && rest == end, "the {} '{}' is not a count of bytes", key, *text);
  return number;
}

}  // namespace

Tensor load_external(formats::WeightFiles& files, const TensorMessage& tensor, DType dtype) {
  const std::string_view location = find_entry(tensor, "location").value_or("");
  const auto number = [&](std::string_view key) {
    return with_context([&] { return find_number(tensor, key); },
                        [&] { return fmt::format("external data '{}'", location); });
  };
  const std::uint64_t offset = number("offset");
  return files.load(location, offset, number("length"), dtype, tensor.shape);
}

}  // namespace sanderling::onnx
