/// The GIL, and calls from C++ into Python.
///
/// Once the interpreter is shutting down, it ends any other thread that asks for the GIL, by
/// unwinding its stack. C++ frames would then free Python objects without the GIL, so the functions
/// here make such a thread sleep until the process exits.
#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <stdexcept>

namespace sanderling::python {

namespace nb = nanobind;

/// Holds the GIL. Any thread may make one, even if it has the GIL.
class WithGil {
 public:
  WithGil();
  WithGil(const WithGil&) = delete;
  WithGil& operator=(const WithGil&) = delete;
  ~WithGil();

 private:
  PyGILState_STATE state_ = {};
};

class WithoutGil {
 public:
  WithoutGil() : state_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* state_;
};

/// Calls `work`, which must touch no Python object, while other Python threads run.
template <typename Work>
decltype(auto) without_gil(const Work& work) {
  const WithoutGil released;
  return work();
}

/// Holds an object whose destructor waits for threads, which may need the GIL to finish.
template <typename T>
class Released {
 public:
  explicit Released(T object) : object_(std::make_unique<T>(std::move(object))) {}
  Released(Released&&) noexcept = default;
  Released& operator=(Released&&) = delete;
  ~Released() {
    if (object_) without_gil([&] { object_.reset(); });
  }

  T* operator->() const { return object_.get(); }

 private:
  std::unique_ptr<T> object_;
};

/// A reference that any thread may copy and drop, with or without the GIL.
using SharedObject = std::shared_ptr<PyObject>;
SharedObject share(nb::handle object);

/// A Python exception on its way through the runtime.
struct Raised : std::runtime_error {
  explicit Raised(const nb::python_error& error);
  SharedObject exception;
};

/// Both need the GIL, and throw Raised.
nb::object call_back(nb::handle function, const nb::tuple& arguments);
void run_signal_handlers();

}  // namespace sanderling::python
