#include "convert.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>

namespace sanderling::python {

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

std::string to_name(nb::handle value) { return argument<std::string>(value, "name", "a string"); }

std::map<std::string, Shape> to_shapes(nb::handle value) {
  return argument<std::map<std::string, Shape>>(value, "shapes", "a mapping from names to shapes");
}

std::optional<std::chrono::nanoseconds> to_duration(nb::handle value, std::string_view name) {
  constexpr std::string_view kExpected = "a number of seconds or None";
  const auto seconds = argument<std::optional<double>>(value, name, kExpected);
  if (!seconds) return std::nullopt;
  if (std::isnan(*seconds)) reject(value, name, kExpected);
  // Thirty years stands for anything longer, infinity included, which nanoseconds cannot hold.
  constexpr double kLongest = 1e9;
  const std::chrono::duration<double> duration(std::clamp(*seconds, -1.0, kLongest));
  return std::chrono::ceil<std::chrono::nanoseconds>(duration);
}

std::optional<std::chrono::nanoseconds> to_period(nb::handle value, std::string_view name) {
  const auto period = to_duration(value, name);
  if (period && period->count() < 0) reject(value, name, "0 seconds or more");
  return period;
}

BorrowedBytes::BorrowedBytes(nb::handle object, std::string_view name) {
  if (PyObject_GetBuffer(object.ptr(), &buffer_, PyBUF_SIMPLE) == 0) return;
  PyErr_Clear();
  reject(object, name, "contiguous bytes");
}

}  // namespace sanderling::python
