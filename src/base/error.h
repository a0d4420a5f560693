#pragma once

#include <fmt/core.h>
#include <sanderling/error.h>

#include <new>
#include <stdexcept>
#include <string>
#include <string_view>

namespace sanderling {

[[noreturn]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments);

/// Throws an Error. Messages start in lower case and have no full stop, so that they nest.
template <typename... Arguments>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<const Arguments&...> format,
                       const Arguments&... arguments) {
  throw_error(code, format, fmt::make_format_args(arguments...));
}

/// Guards one of our own invariants, never input. Throws kInternal rather than ending the host.
inline void ensure(bool condition, const char* invariant) {
  if (!condition) fail(ErrorCode::kInternal, "internal error: expected that {}", invariant);
}

/// Calls `work`. If it fails, puts `describe()` before the message, and makes a failed allocation
/// an Error.
template <typename Work, typename Describe>
decltype(auto) with_context(const Work& work, const Describe& describe) {
  try {
    return work();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", describe(), error.what());
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::kOutOfMemory, "{}: out of memory", describe());
  } catch (const std::length_error&) {
    fail(ErrorCode::kOutOfMemory, "{}: out of memory", describe());
  }
}

}  // namespace sanderling
