/// Errors and notices. Both start in lower case and have no full stop, so that they nest.
#pragma once

#include <fmt/format.h>
#include <sanderling/error.h>

#include <new>
#include <string>
#include <utility>
#include <vector>

namespace sanderling::vision {

using Notices = std::vector<std::string>;

template <typename... Values>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<Values...> message, Values&&... values) {
  throw Error(code, fmt::format(message, std::forward<Values>(values)...));
}

/// Calls `work`, and puts `context` before the message of any failure.
template <typename Work>
auto explained(const std::string& context, const Work& work) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    throw Error(ErrorCode::kOutOfMemory, context + ": out of memory");
  } catch (const Error& cause) {
    throw Error(cause.code(), context + ": " + cause.what());
  }
}

}  // namespace sanderling::vision
