#include "convert.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <optional>

namespace sanderling::python {
namespace {

/// The Python exception that a custom operator raised, if one lies at the root of the error.
nb::object cause_of(const std::exception& error) {
  try {
    std::rethrow_if_nested(error);
  } catch (const Raised& raised) {
    return nb::borrow(raised.exception.get());
  } catch (const std::exception& inner) {
    return cause_of(inner);
  }
  return nb::none();
}

}  // namespace

nb::str printable(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(decoded);
}

nb::list printable_list(const std::vector<std::string>& texts) {
  nb::list results;
  for (const std::string& text : texts) results.append(printable(text));
  return results;
}

nb::object to_exception(const Error& error) {
  const nb::object make_error = nb::module_::import_("sanderling._errors").attr("make_error");
  return make_error(printable(to_string(error.code())), printable(error.what()), cause_of(error));
}

void reject(nb::handle value, std::string_view name, std::string_view expected) {
  const auto shown = nb::cast<std::string>(nb::module_::import_("reprlib").attr("repr")(value));
  throw Error(ErrorCode::kInvalidArgument,
              std::string(name).append(" must be ").append(expected).append(", not ") + shown);
}

int choice(nb::handle value, std::string_view name,
           std::initializer_list<std::string_view> choices) {
  const std::string word =
      nb::isinstance<nb::str>(value) ? nb::cast<std::string>(value.attr("lower")()) : "";
  const auto* found = std::ranges::find(choices, word);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  std::string expected = "one of";
  for (const std::string_view each : choices)
    expected.append(each == *choices.begin() ? " " : ", ").append(each);
  reject(value, name, expected);
}

std::string optional_text(nb::handle value, std::string_view name) {
  return value.is_none() ? std::string() : argument<std::string>(value, name, "a string or None");
}

std::filesystem::path optional_path(nb::handle value, std::string_view name) {
  return value.is_none() ? std::filesystem::path()
                         : argument<std::filesystem::path>(value, name, "a path or None");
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
