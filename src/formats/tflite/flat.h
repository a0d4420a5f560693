/// Checked access to FlatBuffers, in which any string or list may be absent.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/tensor.h"
#include "formats/refusals.h"

namespace sanderling::tflite {

template <typename Table>
using Tables = flatbuffers::Vector<flatbuffers::Offset<Table>>;

/// The root table, or null unless all that our schema declares lies inside the bytes, which must be
/// aligned to 8. The weights of a large model follow its FlatBuffer.
template <typename Root>
const Root* verified_root(std::span<const std::byte> bytes, const char* identifier) {
  constexpr flatbuffers::uoffset_t kMostDepth = 16;
  const auto* data = reinterpret_cast<const std::uint8_t*>(bytes.data());
  const std::size_t size = std::min<std::size_t>(bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
  // Tables can be shared, so this bound is what keeps verifying linear in the size.
  const auto most_tables =
      static_cast<flatbuffers::uoffset_t>(size / sizeof(flatbuffers::soffset_t));
  flatbuffers::Verifier verifier(data, size, kMostDepth, most_tables);
  constexpr std::size_t kHeaderSize = 12;
  if (size < kHeaderSize || !verifier.VerifyBuffer<Root>(identifier)) return nullptr;
  return flatbuffers::GetRoot<Root>(data);
}

inline std::string_view text(const flatbuffers::String* string) {
  return string != nullptr ? std::string_view(string->c_str(), string->size()) : std::string_view();
}

template <typename T>
std::int64_t length(const flatbuffers::Vector<T>* list) {
  return list != nullptr ? list->size() : 0;
}

/// A copy of a list of numbers, which writers do not always align.
template <typename To, typename T>
std::vector<To> numbers(const flatbuffers::Vector<T>* list) {
  std::vector<To> values(length(list));
  for (std::int64_t i = 0; i < length(list); ++i) {
    values[i] = load_unaligned<T>(reinterpret_cast<const std::byte*>(list->Data()), i);
  }
  return values;
}

/// Throws kInvalidModel if the list has no such element. `role` names an element.
template <typename Table>
const Table& element(const Tables<Table>* list, std::int64_t index, std::string_view role) {
  formats::require(index >= 0 && index < length(list), "there is no {} {}", role, index);
  return *list->Get(static_cast<flatbuffers::uoffset_t>(index));
}

template <typename Table>
std::vector<const Table*> elements(const Tables<Table>* list) {
  if (list == nullptr) return {};
  return {list->begin(), list->end()};
}

}  // namespace sanderling::tflite
