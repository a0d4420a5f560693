#include "capi/call.h"

#include <fmt/core.h>
#include <sanderling/model.h>

#include <exception>
#include <new>

namespace sanderling::capi {
namespace {

thread_local std::string kept_message;
thread_local const char* last_message = "";

sl_status record(sl_status status, const char* message) noexcept {
  try {
    kept_message = message;
    last_message = kept_message.c_str();
  } catch (const std::bad_alloc&) {
    last_message = sl_status_name(status);
  }
  return status;
}

}  // namespace

sl_status record_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return record(static_cast<sl_status>(error.code()), error.what());
  } catch (const std::bad_alloc&) {
    return record(SL_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return record(SL_INTERNAL, error.what());
  } catch (...) {
    return record(SL_INTERNAL, "an exception of unknown type");
  }
}

void refuse(const char* parameter, const std::string& complaint) {
  throw Error(ErrorCode::kInvalidArgument, fmt::format("'{}' {}", parameter, complaint));
}

void check_index(std::int64_t index, std::size_t count) {
  if (index >= 0 && static_cast<std::size_t>(index) < count) return;
  refuse("index", fmt::format("is {}, but the count is {}", index, count));
}

std::optional<std::chrono::nanoseconds> timeout_of(std::int64_t nanoseconds) {
  if (nanoseconds == SL_NO_TIMEOUT) return std::nullopt;
  if (nanoseconds < 0) {
    refuse("nanoseconds", fmt::format("is {}; give 0 or more, or SL_NO_TIMEOUT", nanoseconds));
  }
  return std::chrono::nanoseconds(nanoseconds);
}

}  // namespace sanderling::capi

// The library's names and version are views of whole literals, so they end in a zero byte.
const char* sl_version() { return sanderling::version().data(); }

const char* sl_status_name(sl_status status) {
  return status == SL_OK ? "ok" : to_string(static_cast<sanderling::ErrorCode>(status)).data();
}

const char* sl_last_error() { return sanderling::capi::last_message; }
