#include "interpreter.h"

#include <unistd.h>

#include <string>

#include "convert.h"

namespace sanderling::python {
namespace {

[[noreturn]] void sleep_for_good() {
  while (true) pause();
}

/// Calls into the interpreter. Not inlined, since a destructor's frame would drop the guard.
template <typename Call>
[[gnu::noinline]] void unless_ended(const Call& call) {
  struct Guard {
    bool has_returned = false;
    ~Guard() {
      if (!has_returned) sleep_for_good();
    }
  } guard;
  call();
  guard.has_returned = true;
}

std::string summarize(nb::handle exception) {
  PyObject* summary = nullptr;
  unless_ended([&] { summary = PyObject_Repr(exception.ptr()); });
  std::string text = Py_TYPE(exception.ptr())->tp_name;
  if (summary) nb::try_cast(nb::steal(summary), text);
  PyErr_Clear();
  return text;
}

}  // namespace

WithGil::WithGil() {
  if (Py_IsInitialized() == 0 && PyGILState_GetThisThreadState() == nullptr) sleep_for_good();
  unless_ended([this] { state_ = PyGILState_Ensure(); });
}

WithGil::~WithGil() {
  unless_ended([this] { PyGILState_Release(state_); });
}

WithoutGil::~WithoutGil() {
  unless_ended([this] { PyEval_RestoreThread(state_); });
}

SharedObject share(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* dropped) {
            const WithGil gil;
            unless_ended([&] { Py_DECREF(dropped); });
          }};
}

Raised::Raised(const nb::python_error& error)
    : std::runtime_error(summarize(error.value())), exception(share(error.value())) {}

nb::object call_back(nb::handle function, const nb::tuple& arguments) {
  PyObject* result = nullptr;
  unless_ended([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw Raised(nb::python_error());
  return nb::steal(result);
}

void run_signal_handlers() {
  if (PyErr_CheckSignals() != 0) throw Raised(nb::python_error());
}

}  // namespace sanderling::python
