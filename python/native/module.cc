#include <sanderling/model.h>

#include <exception>

#include "bindings.h"

namespace sanderling::python {
namespace {

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const nb::object make_error = nb::module_::import_("sanderling._errors").attr("make_error");
    const nb::object raised =
        make_error(printable(to_string(error.code())), printable(error.what()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

void bind(nb::module_& module) {
  // Hosts keep objects alive past shutdown, in daemon threads for instance. That is no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  module.attr("VERSION") = printable(version());
  bind_session(module);
  bind_model(module);
  bind_classifier(module);
}

}  // namespace
}  // namespace sanderling::python

NB_MODULE(_native, module) { sanderling::python::bind(module); }
