#include "base/error.h"

#include <exception>

namespace sanderling {

Error::Error(ErrorCode code, const std::string& message)
    : std::runtime_error(message), code_(code) {}

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args arguments) {
  const Error error(code, fmt::vformat(format, arguments));
  // What a custom operator threw stays within the caller's reach, through each added context.
  if (code == ErrorCode::kOperatorFailed && std::current_exception()) std::throw_with_nested(error);
  throw Error(error);
}

std::string_view to_string(ErrorCode code) {
  switch (code) {
    case ErrorCode::kInternal: return "internal";
    case ErrorCode::kFileAccess: return "file_access";
    case ErrorCode::kInvalidModel: return "invalid_model";
    case ErrorCode::kUnsupported: return "unsupported";
    case ErrorCode::kInvalidArgument: return "invalid_argument";
    case ErrorCode::kInvalidFile: return "invalid_file";
    case ErrorCode::kUnknownSignature: return "unknown_signature";
    case ErrorCode::kUnknownName: return "unknown_name";
    case ErrorCode::kMissingInput: return "missing_input";
    case ErrorCode::kWrongType: return "wrong_type";
    case ErrorCode::kWrongShape: return "wrong_shape";
    case ErrorCode::kWrongByteCount: return "wrong_byte_count";
    case ErrorCode::kLimitExceeded: return "limit_exceeded";
    case ErrorCode::kOutOfMemory: return "out_of_memory";
    case ErrorCode::kSessionBusy: return "session_busy";
    case ErrorCode::kCancelled: return "cancelled";
    case ErrorCode::kDeadlineExceeded: return "deadline_exceeded";
    case ErrorCode::kInvalidResize: return "invalid_resize";
    case ErrorCode::kNotAllocated: return "not_allocated";
    case ErrorCode::kUnassignedVariable: return "unassigned_variable";
    case ErrorCode::kOperatorFailed: return "operator_failed";
    case ErrorCode::kOperatorAbandoned: return "operator_abandoned";
    case ErrorCode::kMemoryLimit: return "memory_limit";
    case ErrorCode::kPathNotAllowed: return "path_not_allowed";
    case ErrorCode::kStateMismatch: return "state_mismatch";
    case ErrorCode::kNotFinite: return "not_finite";
    case ErrorCode::kClosed: return "closed";
    case ErrorCode::kDeviceUnavailable: return "device_unavailable";
    case ErrorCode::kDeviceLost: return "device_lost";
  }
  return "unknown";
}

}  // namespace sanderling
