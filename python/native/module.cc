#include <sanderling/model.h>

#include <exception>

#include "bindings.h"
#include "tensors.h"

namespace sanderling::python {
namespace {

void set_error(nb::handle exception) { PyErr_SetObject(exception.type().ptr(), exception.ptr()); }

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Raised& raised) {
    set_error(raised.exception.get());
  } catch (const Error& error) {
    set_error(to_exception(error));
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
  bind_profile(module);
  bind_diff(module);
  bind_pipeline(module);
  bind_custom_operator(module);
  bind_dlpack(module);
  bind_image(module);
  bind_classifier(module);
}

}  // namespace
}  // namespace sanderling::python

NB_MODULE(_native, module) { sanderling::python::bind(module); }
