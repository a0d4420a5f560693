/// The reports that a Profile and a Diff have in common.
#pragma once

#include <cstddef>

#include "convert.h"

namespace sanderling::python {

template <typename Subject>
nb::class_<Subject> bind_reports(nb::module_& module, const char* name) {
  const auto table = [](const Subject& subject, nb::handle rows) {
    const auto count = argument<std::size_t>(rows, "rows", "a number of rows, or 0 for all");
    return without_gil([&] { return to_table(subject, count); });
  };
  return nb::class_<Subject>(module, name)
      .def("to_table", table, nb::arg().none())
      .def("to_json",
           [](const Subject& subject) { return without_gil([&] { return to_json(subject); }); })
      .def("to_html",
           [](const Subject& subject) { return without_gil([&] { return to_html(subject); }); });
}

}  // namespace sanderling::python
