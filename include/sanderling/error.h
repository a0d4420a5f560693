#pragma once

#include <sanderling/export.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace sanderling {

/// Why a call failed. A code keeps its number; new ones are appended.
enum class ErrorCode {
  kInternal = 1,           ///< A fault in Sanderling itself.
  kFileAccess = 2,         ///< A file is missing, or cannot be read or written.
  kInvalidModel = 3,       ///< The bytes are not a model, or the model is damaged or inconsistent.
  kUnsupported = 4,        ///< A valid model or file needs something that Sanderling lacks.
  kInvalidArgument = 5,    ///< An option or a value is outside its range.
  kInvalidFile = 6,        ///< A tensor, image or label file is damaged or of another kind.
  kUnknownSignature = 7,   ///< The model has no signature with that key.
  kUnknownName = 8,        ///< There is no input, output or variable with that name.
  kMissingInput = 9,       ///< An input was not given.
  kWrongType = 10,         ///< A tensor has the wrong element type.
  kWrongShape = 11,        ///< A tensor's shape does not suit the signature or an operator.
  kWrongByteCount = 12,    ///< A buffer's size does not match its shape and type.
  kLimitExceeded = 13,     ///< A documented limit on size or nesting was passed.
  kOutOfMemory = 14,       ///< An allocation failed.
  kSessionBusy = 15,       ///< Two threads used one Session at once.
  kCancelled = 16,         ///< A CancelToken was cancelled, or `should_abort` said so.
  kDeadlineExceeded = 17,  ///< The timeout passed.
  kInvalidResize = 18,     ///< A Runner's input cannot take that shape.
  kNotAllocated = 19,      ///< An output was read that no invoke has computed.
  kUnassignedVariable = 20,  ///< A variable was read before it was given a value.
  kOperatorFailed = 21,      ///< A custom operator or its shape rule failed.
  kOperatorAbandoned = 22,   ///< A custom operator outlasted both shutdown periods.
  kMemoryLimit = 23,         ///< The work would pass the Session's memory limit.
  kPathNotAllowed = 24,      ///< The model named a file that the caller has not allowed.
  kStateMismatch = 25,       ///< Saved state belongs to another model.
  kNotFinite = 26,           ///< RunOptions::check_finite found a NaN or an infinity.
  kClosed = 27,              ///< Work was given to something that has been closed.
  kDeviceUnavailable = 28,   ///< The device that was asked for is missing, or cannot be opened.
  kDeviceLost = 29,          ///< The device has stopped working. Load the model again.
};

/// The code in lower case, such as "invalid_model".
SANDERLING_API std::string_view to_string(ErrorCode code);

/// The one exception that Sanderling throws.
class SANDERLING_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message);

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace sanderling
