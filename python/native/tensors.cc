#include "tensors.h"

#include <algorithm>
#include <array>

namespace sanderling::python {
namespace {

using nb::literals::operator""_a;

constexpr DType kLastDType = DType::kUInt2;

/// A tensor's bytes for Python's buffer protocol. It costs far less to make than an array.
struct TensorMemory {
  Tensor tensor;
  nb::object owner;  // Null if the tensor has its own.

  static int get_buffer(PyObject* self, Py_buffer* view, int flags) {
    const std::span<std::byte> bytes = nb::inst_ptr<TensorMemory>(self)->tensor.mutable_bytes();
    return PyBuffer_FillInfo(view, self, bytes.data(), std::ssize(bytes), /*readonly=*/0, flags);
  }
};

nb::object elements_of(const Tensor& tensor, nb::handle owner) {
  if (tensor.dtype() == DType::kString) {
    nb::list strings;
    for (const std::string& text : tensor.values<std::string>()) strings.append(text);
    return strings;
  }
  const bool is_kept = (tensor.owner() || owner.is_valid()) && tensor.bytes().data();
  Tensor kept = is_kept ? tensor : Tensor::copy_of(tensor);
  if (kept.owner()) owner = {};
  return nb::cast(TensorMemory{std::move(kept), nb::borrow(owner)});
}

struct PlainType {
  char code;  // In Python's buffer protocol, and in NumPy.
  DType dtype;
  PyObject* numpy_type = nullptr;
};

// Set when the module is made, and kept for good.
PyObject* array_class = nullptr;
std::array<PlainType, 12> plain_types = {{{'f', DType::kFloat32},
                                          {'B', DType::kUInt8},
                                          {'b', DType::kInt8},
                                          {'i', DType::kInt32},
                                          {sizeof(long) == 8 ? 'l' : 'q', DType::kInt64},
                                          {'?', DType::kBool},
                                          {'e', DType::kFloat16},
                                          {'d', DType::kFloat64},
                                          {'h', DType::kInt16},
                                          {'H', DType::kUInt16},
                                          {'I', DType::kUInt32},
                                          {sizeof(long) == 8 ? 'L' : 'Q', DType::kUInt64}}};

}  // namespace

void bind_tensors(nb::module_& module) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  array_class = nb::object(numpy.attr("ndarray")).release().ptr();
  for (PlainType& type : plain_types)
    type.numpy_type = numpy.attr("dtype")(std::string(1, type.code)).release().ptr();
  static const std::array<PyType_Slot, 2> slots = {
      {{Py_bf_getbuffer, reinterpret_cast<void*>(&TensorMemory::get_buffer)}, {}}};
  const nb::class_<TensorMemory> memory(module, "TensorMemory", nb::type_slots(slots.data()));
}

std::optional<DType> dtype_named(std::string_view name) {
  for (int number = 1; number <= static_cast<int>(kLastDType); ++number) {
    if (to_string(static_cast<DType>(number)) == name) return static_cast<DType>(number);
  }
  return std::nullopt;
}

BorrowedTensor::BorrowedTensor(nb::handle packed, const char* role, const std::string& name) {
  const auto type_name = nb::cast<std::string>(packed[0]);
  const std::optional<DType> dtype = dtype_named(type_name);
  if (!dtype) {
    throw Error(ErrorCode::kWrongType,
                role + (" '" + name) + "' holds " + type_name + ", which is not a supported type");
  }
  auto shape = nb::cast<Shape>(packed[1]);
  const nb::object elements = packed[2];
  if (dtype != DType::kString) {
    view_ = TensorView(*dtype, std::move(shape), memory_.emplace(elements, name).bytes());
    return;
  }
  for (const nb::handle element : elements) {
    const auto text = nb::cast<nb::bytes>(element);
    strings_.emplace_back(text.c_str(), text.size());
  }
  view_ = TensorView(strings_, std::move(shape));
}

BorrowedTensor::BorrowedTensor(nb::handle array) {
  if (array.type().ptr() != array_class) return;
  const Py_buffer& buffer = memory_.emplace(array).buffer();
  if (buffer.obj == nullptr || std::string_view(buffer.format).size() != 1) return;
  const auto* type = std::ranges::find(plain_types, buffer.format[0], &PlainType::code);
  if (type != plain_types.end())
    view_.emplace(type->dtype, Shape(buffer.shape, buffer.shape + buffer.ndim), memory_->bytes());
}

std::optional<BorrowedInputs> BorrowedInputs::plain(nb::handle inputs) {
  if (!PyDict_CheckExact(inputs.ptr())) return std::nullopt;
  BorrowedInputs borrowed;
  for (const auto& [key, array] : nb::borrow<nb::dict>(inputs)) {
    const BorrowedTensor& tensor = borrowed.tensors_.emplace_back(array);
    if (!tensor.has_view()) return std::nullopt;
    borrowed.views_.emplace(argument<std::string>(key, "an input's name", "a string"),
                            tensor.view());
  }
  return borrowed;
}

BorrowedInputs::BorrowedInputs(const nb::dict& packed) {
  for (const auto& [key, tensor] : packed) {
    const auto name = argument<std::string>(key, "an input's name", "a string");
    views_.emplace(name, tensors_.emplace_back(tensor, "input", name).view());
  }
}

nb::tuple pack(const Tensor& tensor, nb::handle owner) {
  return nb::make_tuple(std::string(to_string(tensor.dtype())), tensor.shape(),
                        elements_of(tensor, owner));
}

nb::object to_array(const Tensor& tensor) {
  const auto* type = std::ranges::find(plain_types, tensor.dtype(), &PlainType::dtype);
  if (type == plain_types.end())
    return nb::module_::import_("sanderling._arrays").attr("unpack")(pack(tensor));
  return nb::handle(array_class)(tensor.shape(), nb::handle(type->numpy_type),
                                 elements_of(tensor, {}));
}

nb::object public_class(const char* name) { return nb::module_::import_("sanderling").attr(name); }

nb::object to_python(DType dtype) {
  return nb::module_::import_("sanderling._arrays")
      .attr("dtype_named")(printable(to_string(dtype)));
}

nb::tuple to_python(const Shape& shape) { return nb::tuple(nb::cast(shape)); }

nb::object to_python(const std::optional<Quantization>& quantization) {
  if (!quantization) return nb::none();
  return public_class("Quantization")(
      "scales"_a = quantization->scales, "zero_points"_a = quantization->zero_points,
      "axis"_a = quantization->axis, "block_size"_a = quantization->block_size);
}

nb::object to_python(const TensorInfo& tensor) {
  const nb::object shape = tensor.has_rank ? nb::object(to_python(tensor.shape)) : nb::none();
  const nb::object bytes = tensor.bytes >= 0 ? nb::cast(tensor.bytes) : nb::none();
  return public_class("TensorInfo")(
      "name"_a = tensor.name, "dtype"_a = to_python(tensor.dtype), "shape"_a = shape,
      "bytes"_a = bytes, "quantization"_a = to_python(tensor.quantization),
      "example_shape"_a = to_python(tensor.example_shape), "producer"_a = tensor.producer);
}

nb::list to_python(const std::vector<TensorInfo>& tensors) {
  nb::list results;
  for (const TensorInfo& tensor : tensors) results.append(to_python(tensor));
  return results;
}

}  // namespace sanderling::python
