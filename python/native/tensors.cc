#include "tensors.h"

#include <nanobind/ndarray.h>

#include <memory>

namespace sanderling::python {
namespace {

using nb::literals::operator""_a;

constexpr DType kLastDType = DType::kUInt2;

nb::object elements_of(const Tensor& tensor, nb::handle owner) {
  if (tensor.dtype() == DType::kString) {
    nb::list strings;
    for (const std::string& text : tensor.values<std::string>()) strings.append(text);
    return strings;
  }
  const bool is_kept = (tensor.owner() || owner.is_valid()) && tensor.bytes().data();
  auto kept = std::make_unique<Tensor>(is_kept ? tensor : Tensor::copy_of(tensor));
  const std::span<std::byte> bytes = kept->mutable_bytes();
  nb::object keeper = nb::borrow(owner);
  if (kept->owner()) {
    keeper =
        nb::capsule(kept.release(), [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  }
  return nb::cast(nb::ndarray<nb::numpy, std::uint8_t>(bytes.data(), {bytes.size()}, keeper));
}

}  // namespace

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

BorrowedInputs::BorrowedInputs(const nb::dict& packed) {
  for (const auto& [key, tensor] : packed) {
    const auto name = argument<std::string>(key, "an input's name", "a string");
    views_.emplace(name, tensors_.emplace_back(tensor, "input", name).view());
  }
}

nb::tuple pack(const Tensor& tensor, nb::handle owner) {
  return nb::make_tuple(printable(to_string(tensor.dtype())), tensor.shape(),
                        elements_of(tensor, owner));
}

nb::object model_info(const char* name) {
  return nb::module_::import_("sanderling._model_info").attr(name);
}

nb::object to_python(DType dtype) {
  return nb::module_::import_("sanderling._arrays")
      .attr("dtype_named")(printable(to_string(dtype)));
}

nb::tuple to_python(const Shape& shape) { return nb::tuple(nb::cast(shape)); }

nb::object to_python(const std::optional<Quantization>& quantization) {
  if (!quantization) return nb::none();
  return model_info("Quantization")(
      "scales"_a = quantization->scales, "zero_points"_a = quantization->zero_points,
      "axis"_a = quantization->axis, "block_size"_a = quantization->block_size);
}

nb::object to_python(const TensorInfo& tensor) {
  const nb::object shape = tensor.has_rank ? nb::object(to_python(tensor.shape)) : nb::none();
  const nb::object bytes = tensor.bytes >= 0 ? nb::cast(tensor.bytes) : nb::none();
  return model_info("TensorInfo")(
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
