#include "formats/tflite/flex_buffer.h"

#include <flatbuffers/flexbuffers.h>

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/error.h"

namespace sanderling::tflite {
namespace {

using flexbuffers::Reference;

/// An aligned, verified copy of a FlexBuffer. Its root is null if it is damaged.
class FlexBuffer {
 public:
  explicit FlexBuffer(std::span<const std::byte> bytes)
      : bytes_(bytes.size() + kSlack), left_(kReadsPerByte * bytes.size()) {
    constexpr std::size_t kSmallest = 3;
    std::ranges::copy(bytes, reinterpret_cast<std::byte*>(bytes_.data()));
    std::vector<std::uint8_t> seen;
    if (bytes.size() >= kSmallest && bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE &&
        flexbuffers::VerifyBuffer(bytes_.data(), bytes.size(), &seen)) {
      root_ = flexbuffers::GetRoot(bytes_.data(), bytes.size());
    }
  }

  const Reference& root() const { return root_; }

  /// Empty for what is not a list. A map is not one.
  std::vector<Reference> items(const Reference& list) {
    const auto of = [&](const auto& vector) {
      charge(vector.size());
      std::vector<Reference> all;
      for (std::size_t i = 0; i < vector.size(); ++i) all.push_back(vector[i]);
      return all;
    };
    if (list.IsUntypedVector()) return of(list.AsVector());
    return list.IsTypedVector() ? of(list.AsTypedVector()) : of(list.AsFixedTypedVector());
  }

  std::string text(const Reference& value) {
    std::string result;
    if (value.IsKey()) result = value.AsKey();
    if (value.IsString()) result = value.AsString().str();
    if (value.IsBlob()) {
      const flexbuffers::Blob blob = value.AsBlob();
      result.assign(reinterpret_cast<const char*>(blob.data()), blob.size());
    }
    charge(result.size());
    return result;
  }

 private:
  /// Many entries can point at one string or list.
  void charge(std::size_t size) {
    if (size > left_) {
      fail(ErrorCode::kLimitExceeded,
           "its options reuse their strings or lists beyond the limit of {} times their size",
           kReadsPerByte);
    }
    left_ -= size;
  }

  static constexpr std::size_t kReadsPerByte = 64;
  /// Zeros after the end. The verifier does not check that a key ends.
  static constexpr std::size_t kSlack = 8;
  std::vector<std::uint8_t> bytes_;
  std::size_t left_;
  Reference root_;
};

bool holds_integer(const Reference& value) { return value.IsIntOrUint() || value.IsBool(); }
bool holds_number(const Reference& value) { return holds_integer(value) || value.IsFloat(); }
bool holds_text(const Reference& value) {
  return value.IsString() || value.IsKey() || value.IsBlob();
}

template <typename T, typename Read>
std::vector<T> read_each(const std::vector<Reference>& items, const Read& read) {
  std::vector<T> values(items.size());
  std::ranges::transform(items, values.begin(), read);
  return values;
}

std::optional<AttributeValue> read_flex_value(FlexBuffer& buffer, const Reference& value) {
  if (holds_integer(value)) return value.AsInt64();
  if (value.IsFloat()) return value.AsDouble();
  if (holds_text(value)) return buffer.text(value);
  if (!value.IsAnyVector() || value.IsMap()) return std::nullopt;
  const std::vector<Reference> items = buffer.items(value);
  if (std::ranges::all_of(items, holds_integer)) {
    return read_each<std::int64_t>(items, [](const Reference& item) { return item.AsInt64(); });
  }
  if (std::ranges::all_of(items, holds_number)) {
    return read_each<double>(items, [](const Reference& item) { return item.AsDouble(); });
  }
  if (!std::ranges::all_of(items, holds_text)) return std::nullopt;
  return read_each<std::string>(items, [&](const Reference& item) { return buffer.text(item); });
}

}  // namespace

std::optional<std::map<std::string, AttributeValue>> read_flex_map(
    std::span<const std::byte> bytes) {
  FlexBuffer buffer(bytes);
  if (!buffer.root().IsMap()) return std::nullopt;
  const flexbuffers::Map map = buffer.root().AsMap();
  std::map<std::string, AttributeValue> attributes;
  for (std::size_t i = 0; i < std::min(map.Keys().size(), map.Values().size()); ++i) {
    if (std::optional<AttributeValue> value = read_flex_value(buffer, map.Values()[i])) {
      attributes.emplace(buffer.text(map.Keys()[i]), *std::move(value));
    }
  }
  return attributes;
}

std::optional<std::string> read_flex_string(std::span<const std::byte> bytes, std::size_t index) {
  FlexBuffer buffer(bytes);
  const std::vector<Reference> items = buffer.items(buffer.root());
  if (index >= items.size() || !holds_text(items[index])) return std::nullopt;
  return buffer.text(items[index]);
}

}  // namespace sanderling::tflite
