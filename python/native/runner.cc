#include <sanderling/runner.h>

#include <map>

#include "bindings.h"
#include "events.h"
#include "stopping.h"
#include "tensors.h"

namespace sanderling::python {
namespace {

/// A Runner, and the Python objects whose memory is bound to it. The GIL guards them together.
class BindingRunner {
 public:
  BindingRunner(Session& session, const std::string& key) : runner_(session.runner(key)) {}

  nb::object input_info(nb::handle name) { return to_python(idle().input_info(to_name(name))); }
  nb::object output_info(nb::handle name) { return to_python(idle().output_info(to_name(name))); }

  void resize(nb::handle name, nb::handle shape, nb::handle strict) {
    const bool is_strict = argument<bool>(strict, "strict", "True or False");
    const auto sizes = argument<Shape>(shape, "shape", "a sequence of whole numbers");
    idle().resize(to_name(name), sizes, is_strict ? ResizeMode::kStrict : ResizeMode::kFree);
  }

  void allocate() {
    const Claim claim(*this);
    without_gil([&] { runner_.allocate(); });
  }

  void set_input(const std::string& name, nb::handle packed) {
    idle().set_input(name, BorrowedTensor(packed, "input", name).view());
    inputs_.erase(name);
  }

  void set_input_bytes(const std::string& name, nb::handle bytes) {
    idle().set_input(name, BorrowedBytes(bytes, name).bytes());
    inputs_.erase(name);
  }

  nb::tuple input_buffer(const std::string& name) {
    const Tensor buffer = idle().input_buffer(name);
    inputs_.erase(name);
    return pack(buffer);
  }

  /// Not for strings.
  void bind_input(const std::string& name, const nb::tuple& packed) {
    idle().bind_input(name, BorrowedTensor(packed, "input", name).view());
    inputs_[name] = packed;
  }

  /// `array` is contiguous and writable.
  void bind_output(const std::string& name, const nb::object& array) {
    const BorrowedBytes memory(array, name);
    idle().bind_output(name,
                       {const_cast<std::byte*>(memory.bytes().data()), memory.bytes().size()});
    outputs_[name] = array;
  }

  void unbind_input(nb::handle name) {
    idle().unbind_input(to_name(name));
    inputs_.erase(to_name(name));
  }

  void unbind_output(nb::handle name) {
    idle().unbind_output(to_name(name));
    outputs_.erase(to_name(name));
  }

  nb::list invoke(const nb::dict& packed, nb::handle outputs, const nb::tuple& stopping,
                  const nb::tuple& watching) {
    RunOptions options = to_run_options(stopping, outputs);
    add_watching(options, watching);
    const BorrowedInputs inputs(packed);
    const Claim claim(*this);
    nb::list results;
    for (const auto& [name, tensor] :
         *without_gil([&] { return &runner_.invoke(inputs.views(), options); })) {
      results.append(nb::make_tuple(name, pack_output(name, tensor)));
    }
    for (const auto& [name, tensor] : inputs.views()) inputs_.erase(name);
    return results;
  }

  nb::tuple output(nb::handle name) {
    const std::string output = to_name(name);
    const Claim claim(*this);
    return pack_output(output, runner_.output(output));
  }

 private:
  /// Keeps other threads out until the Runner's results have been read.
  class Claim {
   public:
    explicit Claim(BindingRunner& owner) : owner_(owner) {
      owner.idle();
      owner.is_claimed_ = true;
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { owner_.is_claimed_ = false; }

   private:
    BindingRunner& owner_;
  };

  Runner& idle() {
    if (is_claimed_) throw Error(ErrorCode::kSessionBusy, "another thread is using this Runner");
    return runner_;
  }

  nb::tuple pack_output(const std::string& name, const Tensor& tensor) const {
    const auto bound = outputs_.find(name);
    return bound == outputs_.end() ? pack(tensor) : pack(tensor, bound->second);
  }

  Runner runner_;
  std::map<std::string, nb::object> inputs_;
  std::map<std::string, nb::object> outputs_;
  bool is_claimed_ = false;
};

}  // namespace

void bind_runner(nb::module_& module) {
  nb::class_<BindingRunner>(module, "Runner")
      .def(nb::init<Session&, const std::string&>())
      .def("input_info", &BindingRunner::input_info, nb::arg().none())
      .def("output_info", &BindingRunner::output_info, nb::arg().none())
      .def("resize", &BindingRunner::resize, nb::arg().none(), nb::arg().none(), nb::arg().none())
      .def("allocate", &BindingRunner::allocate)
      .def("set_input", &BindingRunner::set_input)
      .def("set_input_bytes", &BindingRunner::set_input_bytes)
      .def("input_buffer", &BindingRunner::input_buffer)
      .def("bind_input", &BindingRunner::bind_input)
      .def("bind_output", &BindingRunner::bind_output)
      .def("unbind_input", &BindingRunner::unbind_input, nb::arg().none())
      .def("unbind_output", &BindingRunner::unbind_output, nb::arg().none())
      .def("invoke", &BindingRunner::invoke, nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("output", &BindingRunner::output, nb::arg().none());
}

}  // namespace sanderling::python
