#include "stage_function.h"

#include <functional>

#include "tensors.h"

namespace sanderling::python {
namespace {

/// Freeing a borrowed array needs the GIL, which costs more than copying a smaller one.
constexpr std::size_t kFewestBorrowedBytes = 65536;

struct ItemWatch {
  std::function<bool()> cancelled;
};

/// Python would forget a thread of ours, and its threading.local() values, after each call. Make
/// this with the GIL.
struct KeptThread {
  KeptThread() { PyGILState_Ensure(); }
  KeptThread(const KeptThread&) = delete;
  KeptThread& operator=(const KeptThread&) = delete;
  ~KeptThread() {
    if (Py_IsInitialized() == 0) return;
    const WithGil gil;
    PyGILState_Release(PyGILState_LOCKED);
  }
};

/// The input that a view lies in, or null.
const Tensor* input_holding(const TensorView& view, const Tensors& inputs) {
  const std::span<const std::byte> part = view.bytes();
  for (const auto& [name, input] : inputs) {
    const std::span<const std::byte> whole = input.bytes();
    if (std::less_equal()(whole.data(), part.data()) &&
        std::less_equal()(part.data() + part.size(), whole.data() + whole.size()))
      return &input;
  }
  return nullptr;
}

/// An array is copied if the function could still change it. `is_alone` says that nothing but the
/// function's result refers to it.
Tensor take_output(nb::handle array, bool is_alone, const std::string& name,
                   const Tensors& inputs) {
  const BorrowedTensor plain(array);
  if (!plain.has_view()) {
    const nb::object pack = nb::module_::import_("sanderling._arrays").attr("pack");
    const nb::object packed = call_back(pack, nb::make_tuple(array, "output", name));
    return Tensor::copy_of(BorrowedTensor(packed, "output", name).view());
  }
  const TensorView& view = plain.view();
  if (const Tensor* input = input_holding(view, inputs)) return {view, input->owner()};
  if (is_alone && view.bytes().size() >= kFewestBorrowedBytes && array.attr("base").is_none())
    return {view, share(array)};
  return Tensor::copy_of(view);
}

Tensors call_stage(nb::handle function, const StageCall& call) {
  const WithGil gil;
  thread_local const KeptThread kept;
  nb::dict inputs;
  for (const auto& [name, tensor] : call.inputs) inputs[nb::cast(name)] = to_array(tensor);
  const nb::object results =
      call_back(function, nb::make_tuple(inputs, call.item, ItemWatch{call.cancelled}));
  Tensors outputs;
  PyObject* key = nullptr;
  PyObject* array = nullptr;
  for (Py_ssize_t place = 0; PyDict_Next(results.ptr(), &place, &key, &array) != 0;) {
    const bool is_alone = Py_REFCNT(results.ptr()) == 1 && Py_REFCNT(array) == 1;
    const auto name = argument<std::string>(key, "an output's name", "a string");
    outputs[name] = take_output(array, is_alone, name, call.inputs);
  }
  return outputs;
}

}  // namespace

void bind_stage_function(nb::module_& module) {
  nb::class_<ItemWatch>(module, "ItemWatch").def("__call__", [](const ItemWatch& watch) {
    return watch.cancelled();
  });
}

StageFunction to_stage_function(nb::handle function) {
  return
      [shared = share(function)](const StageCall& call) { return call_stage(shared.get(), call); };
}

}  // namespace sanderling::python
