/// What each function of the C API does at its border: check arguments, and turn exceptions into
/// statuses.
#pragma once

#include <sanderling/error.h>
#include <sanderling/sanderling.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace sanderling::capi {

/// Keeps the message of the exception being handled for sl_last_error(), and gives its status.
sl_status record_failure() noexcept;

template <typename Body>
sl_status guarded(const Body& body) noexcept {
  try {
    body();
    return SL_OK;
  } catch (...) {
    return record_failure();
  }
}

/// Throws kInvalidArgument: "'<parameter>' <complaint>".
[[noreturn]] void refuse(const char* parameter, const std::string& complaint);

/// What an argument points to.
template <typename T>
T& given(T* pointer, const char* parameter) {
  if (pointer == nullptr) refuse(parameter, "is NULL");
  return *pointer;
}

inline const char* given_text(const char* text, const char* parameter) {
  return &given(text, parameter);
}

template <typename T>
std::span<const T> given_array(const T* first, std::int64_t count, const char* parameter) {
  if (count < 0) refuse(parameter, "has a negative length");
  if (count > 0) given(first, parameter);
  return {first, static_cast<std::size_t>(count)};
}

void check_index(std::int64_t index, std::size_t count);

template <typename List>
const auto& element_at(const List& list, std::int64_t index) {
  check_index(index, list.size());
  return list[index];
}

std::optional<std::chrono::nanoseconds> timeout_of(std::int64_t nanoseconds);

/// Gives the caller a new handle that holds what `make` returns, or NULL if it throws.
template <typename Handle, typename Make>
sl_status create(Handle** result, const char* parameter, const Make& make) noexcept {
  return guarded([&] {
    given(result, parameter) = nullptr;
    *result = new Handle{make()};
  });
}

}  // namespace sanderling::capi
