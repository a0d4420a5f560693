#include "convert.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>

namespace sanderling::python {
namespace {

std::optional<std::chrono::nanoseconds> to_timeout(nb::handle value) {
  constexpr std::string_view kExpected = "a number of seconds or None";
  const auto seconds = argument<std::optional<double>>(value, "timeout", kExpected);
  if (!seconds) return std::nullopt;
  if (std::isnan(*seconds)) reject(value, "timeout", kExpected);
  // Thirty years stands for anything longer, infinity included, which nanoseconds cannot hold.
  constexpr double kLongest = 1e9;
  const std::chrono::duration<double> timeout(std::clamp(*seconds, 0.0, kLongest));
  return std::chrono::ceil<std::chrono::nanoseconds>(timeout);
}

}  // namespace

nb::str printable(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

void reject(nb::handle value, std::string_view name, std::string_view expected) {
  const auto shown = nb::cast<std::string>(nb::module_::import_("reprlib").attr("repr")(value));
  throw Error(ErrorCode::kInvalidArgument,
              std::string(name).append(" must be ").append(expected).append(", not ") + shown);
}

std::string optional_text(nb::handle value, std::string_view name) {
  return value.is_none() ? std::string() : argument<std::string>(value, name, "a string or None");
}

RunOptions to_run_options(nb::handle timeout, nb::handle cancel) {
  RunOptions options = {.timeout = to_timeout(timeout)};
  if (cancel.is_none()) return options;
  if (!nb::isinstance<CancelToken>(cancel)) reject(cancel, "cancel", "a CancelToken or None");
  options.cancel = nb::cast<const CancelToken&>(cancel);
  return options;
}

BorrowedBytes::BorrowedBytes(nb::handle object, std::string_view name) {
  if (PyObject_GetBuffer(object.ptr(), &buffer_, PyBUF_SIMPLE) == 0) return;
  PyErr_Clear();
  reject(object, name, "contiguous bytes");
}

}  // namespace sanderling::python
