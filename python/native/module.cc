#include <sanderling/model.h>

#include <exception>

#include "bindings.h"
#include "tensors.h"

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

void set_error(nb::handle exception) { PyErr_SetObject(exception.type().ptr(), exception.ptr()); }

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Raised& raised) {
    set_error(raised.exception.get());
  } catch (const Error& error) {
    const nb::object make_error = nb::module_::import_("sanderling._errors").attr("make_error");
    set_error(
        make_error(printable(to_string(error.code())), printable(error.what()), cause_of(error)));
  }
}

void bind(nb::module_& module) {
  // Hosts keep objects alive past shutdown, in daemon threads for instance. That is no fault.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  module.attr("VERSION") = printable(version());
  bind_tensors(module);
  bind_session(module);
  bind_model(module);
  bind_runner(module);
  bind_custom_operator(module);
  bind_classifier(module);
}

}  // namespace
}  // namespace sanderling::python

NB_MODULE(_native, module) { sanderling::python::bind(module); }
