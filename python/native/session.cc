#include <nanobind/ndarray.h>
#include <sanderling/session.h>

#include <algorithm>
#include <array>
#include <list>
#include <memory>

#include "bindings.h"

namespace sanderling::python {
namespace {

/// The types whose elements lie in memory as NumPy's do.
constexpr std::array kArrayTypes = {
    DType::kFloat32, DType::kFloat16, DType::kBFloat16, DType::kFloat64, DType::kInt8,
    DType::kUInt8,   DType::kInt16,   DType::kUInt16,   DType::kInt32,   DType::kUInt32,
    DType::kInt64,   DType::kUInt64,  DType::kBool};

DType input_type(const std::string& name, const std::string& type_name) {
  const auto* found =
      std::ranges::find(kArrayTypes, type_name, [](DType dtype) { return to_string(dtype); });
  if (found != kArrayTypes.end()) return *found;
  throw Error(ErrorCode::kWrongType,
              "input '" + name + "' holds " + type_name + ", which is not a supported type");
}

/// Returns (name, type name, shape, bytes). The bytes keep the tensor's memory alive.
nb::tuple to_python(const NamedTensor& output) {
  if (std::ranges::find(kArrayTypes, output.tensor.dtype()) == kArrayTypes.end()) {
    throw Error(ErrorCode::kUnsupported,
                "output '" + output.name + "' has a type that the Python package cannot return");
  }
  auto tensor = std::make_unique<Tensor>(output.tensor);
  const std::span<std::byte> bytes = tensor->mutable_bytes();
  const nb::capsule owner(tensor.release(),
                          [](void* kept) noexcept { delete static_cast<Tensor*>(kept); });
  const nb::ndarray<nb::numpy, std::uint8_t> array(bytes.data(), {bytes.size()}, owner);
  return nb::make_tuple(output.name, printable(to_string(output.tensor.dtype())),
                        output.tensor.shape(), array);
}

/// Each of `arrays` is (name, type name, aligned and contiguous array).
nb::list run(Session& session, const nb::list& arrays, nb::handle signature, nb::handle timeout,
             nb::handle cancel) {
  RunOptions options = to_run_options(timeout, cancel);
  options.signature = optional_text(signature, "signature");

  std::list<BorrowedBytes> borrowed;
  Inputs inputs;
  for (const nb::handle entry : arrays) {
    const auto name = argument<std::string>(entry[0], "an input's name", "a string");
    const DType dtype = input_type(name, nb::cast<std::string>(entry[1]));
    const nb::object array = entry[2];
    inputs[name] = TensorView(dtype, nb::cast<Shape>(array.attr("shape")),
                              borrowed.emplace_back(array, name).bytes());
  }

  nb::list results;
  for (const NamedTensor& output : without_gil([&] { return session.run(inputs, options); })) {
    results.append(to_python(output));
  }
  return results;
}

}  // namespace

void bind_session(nb::module_& module) {
  nb::class_<CancelToken>(module, "CancelToken",
                          "Stops the runs that were given it. Once cancelled, it stays so.")
      .def(nb::init<>())
      .def("cancel", &CancelToken::cancel, "Cancels the token. Any thread may call this.")
      .def("cancelled", &CancelToken::cancelled, "Whether `cancel` has been called.");

  nb::class_<Session>(module, "Session")
      .def("run", run, nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg().none());
}

}  // namespace sanderling::python
