#include "io/npy_strings.h"

#include <iconv.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/tensor.h"

namespace sanderling::io {
namespace {

constexpr const char* kCodePoints = "WCHAR_T";
static_assert(sizeof(wchar_t) == sizeof(std::uint32_t));

class Transcoder {
 public:
  Transcoder(const char* from, const char* to) : converter_(iconv_open(to, from)) {
    ensure(reinterpret_cast<std::intptr_t>(converter_) != -1, "the C library converts UTF-8");
  }
  Transcoder(const Transcoder&) = delete;
  Transcoder& operator=(const Transcoder&) = delete;
  ~Transcoder() { iconv_close(converter_); }

  /// Nothing if the text is not valid.
  std::optional<std::string> convert(std::string text) const {
    std::string result(text.size() * sizeof(wchar_t), '\0');
    char* source = text.data();
    char* target = result.data();
    std::size_t unread = text.size();
    std::size_t room = result.size();
    if (iconv(converter_, &source, &unread, &target, &room) != 0) return std::nullopt;
    result.resize(result.size() - room);
    return result;
  }

 private:
  iconv_t converter_;
};

FixedWidth padded(std::span<const std::string> strings, char kind, std::int64_t unit) {
  std::int64_t bytes = unit;
  for (const std::string& text : strings) bytes = std::max<std::int64_t>(bytes, std::ssize(text));
  Tensor units(DType::kUInt8, {std::ssize(strings), bytes});
  for (std::size_t i = 0; i < strings.size(); ++i) {
    std::ranges::copy(std::as_bytes(std::span(strings[i])), &units.mutable_bytes()[i * bytes]);
  }
  return {kind + std::to_string(bytes / unit), units};
}

}  // namespace

bool is_utf8(const std::string& text) {
  return Transcoder("UTF-8", kCodePoints).convert(text).has_value();
}

Tensor from_fixed_width(const TensorView& units, const Shape& shape, std::int64_t width) {
  const Transcoder transcoder(kCodePoints, "UTF-8");
  const std::int64_t bytes = byte_count(units.dtype(), Shape{width});
  const auto* next = reinterpret_cast<const char*>(units.bytes().data());
  Tensor strings(DType::kString, shape);
  for (std::string& text : strings.mutable_values<std::string>()) {
    std::optional<std::string> stored = std::string(next, bytes);
    next += bytes;
    if (units.dtype() == DType::kUInt32) stored = transcoder.convert(std::move(*stored));
    if (!stored) fail(ErrorCode::kInvalidFile, "a string in it is not Unicode");
    text = stored->substr(0, stored->find_last_not_of('\0') + 1);
  }
  return strings;
}

FixedWidth to_fixed_width(const TensorView& strings) {
  const std::span<const std::string> texts = strings.values<std::string>();
  if (std::ranges::any_of(texts, [](const std::string& text) { return text.ends_with('\0'); })) {
    fail(ErrorCode::kUnsupported, ".npy files cannot hold a string that ends in a null character");
  }
  const Transcoder transcoder("UTF-8", kCodePoints);
  std::vector<std::string> wide;
  for (const std::string& text : texts) {
    std::optional<std::string> converted = transcoder.convert(text);
    if (!converted) return padded(texts, 'S', 1);
    wide.push_back(std::move(*converted));
  }
  return padded(wide, 'U', sizeof(wchar_t));
}

}  // namespace sanderling::io
