/// How values cross between Python and C++. Everything here needs the GIL.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>
#include <sanderling/error.h>
#include <sanderling/session.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "interpreter.h"

/// Stands in for <nanobind/stl/string.h>, which refuses bytes that are not UTF-8. A file's names
/// may hold any, and must find their tensors again, so they are escaped as `os.fsdecode` does.
template <>
struct nanobind::detail::type_caster<std::string> {
  NB_TYPE_CASTER(std::string, const_name("str"))

  bool from_python(handle source, std::uint32_t, cleanup_list*) noexcept {
    if (PyUnicode_Check(source.ptr()) && PyUnicode_IS_COMPACT_ASCII(source.ptr())) {
      value.assign(static_cast<const char*>(PyUnicode_DATA(source.ptr())),
                   PyUnicode_GET_LENGTH(source.ptr()));
      return true;
    }
    const auto encoded =
        steal<bytes>(PyUnicode_AsEncodedString(source.ptr(), "utf-8", "surrogateescape"));
    if (!encoded.is_valid()) {
      PyErr_Clear();
      return false;
    }
    value.assign(encoded.c_str(), encoded.size());
    return true;
  }

  static handle from_cpp(const std::string& text, rv_policy, cleanup_list*) noexcept {
    return PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  }
};

namespace sanderling::python {

/// For messages and labels, which are printed: a byte that is not UTF-8 becomes "\xNN".
nb::str printable(std::string_view text);
nb::list printable_list(const std::vector<std::string>& texts);

/// The exception that is raised for it.
nb::object to_exception(const Error& error);

/// Throws kInvalidArgument: "`name` must be `expected`, not ...".
[[noreturn]] void reject(nb::handle value, std::string_view name, std::string_view expected);

/// Converts a caller's value. One of the wrong kind is an Error, not nanobind's TypeError.
template <typename T>
T argument(nb::handle value, std::string_view name, std::string_view expected) {
  T result{};
  if (!nb::try_cast(value, result)) reject(value, name, expected);
  return result;
}

/// The position of a word among its choices, for an enumeration in the same order.
int choice(nb::handle value, std::string_view name,
           std::initializer_list<std::string_view> choices);

/// For these, None means empty.
std::string optional_text(nb::handle value, std::string_view name);
std::filesystem::path optional_path(nb::handle value, std::string_view name);

std::string to_name(nb::handle value);
std::map<std::string, Shape> to_shapes(nb::handle value);

inline double to_seconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double>(time).count();
}

/// From seconds, or None. A negative duration has passed, but a negative period is an error.
std::optional<std::chrono::nanoseconds> to_duration(nb::handle value, std::string_view name);
std::optional<std::chrono::nanoseconds> to_period(nb::handle value, std::string_view name);

/// Whether `source` is a file's content rather than its path. NumPy's strings have memory too.
inline bool holds_bytes(nb::handle source) {
  return PyObject_CheckBuffer(source.ptr()) != 0 && !nb::isinstance<nb::str>(source);
}

/// A Python object's contiguous memory, which cannot move or be freed while this lives.
class BorrowedBytes {
 public:
  BorrowedBytes(nb::handle object, std::string_view name);
  /// Also asks for the shape and the type. It holds nothing if the memory is not contiguous.
  explicit BorrowedBytes(nb::handle array) {
    if (PyObject_GetBuffer(array.ptr(), &buffer_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0)
      PyErr_Clear();
  }
  BorrowedBytes(const BorrowedBytes&) = delete;
  BorrowedBytes& operator=(const BorrowedBytes&) = delete;
  ~BorrowedBytes() { PyBuffer_Release(&buffer_); }

  std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(buffer_.buf), static_cast<std::size_t>(buffer_.len)};
  }
  const Py_buffer& buffer() const { return buffer_; }

 private:
  Py_buffer buffer_{};
};

}  // namespace sanderling::python
