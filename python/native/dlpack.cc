#include <nanobind/ndarray.h>

#include <vector>

#include "bindings.h"

namespace sanderling::python {
namespace {

template <typename... Access>
nb::object view_as_unsigned(nb::handle object) {
  nb::ndarray<Access...> tensor;
  if (!nb::try_cast(object, tensor, /*convert=*/false)) return nb::none();
  const nb::dlpack::dtype type = tensor.dtype();
  if (type.lanes != 1 || (type.bits != 8 && type.bits != 16)) return nb::none();
  const std::vector<std::size_t> shape(tensor.shape_ptr(), tensor.shape_ptr() + tensor.ndim());
  const nb::capsule owner(new nb::ndarray<Access...>(tensor), [](void* kept) noexcept {
    delete static_cast<nb::ndarray<Access...>*>(kept);
  });
  const nb::ndarray<nb::numpy, Access...> view(
      tensor.data(), shape.size(), shape.data(), owner, tensor.stride_ptr(),
      type.bits == 8 ? nb::dtype<std::uint8_t>() : nb::dtype<std::uint16_t>());
  return nb::make_tuple(type.code, view);
}

/// For the types that NumPy will not import: DLPack's type code, and the elements as unsigned
/// integers in the tensor's own memory. None unless they have 8 or 16 bits.
nb::object dlpack_bits(nb::handle object) {
  const nb::object writable = view_as_unsigned<>(object);
  return writable.is_none() ? view_as_unsigned<nb::ro>(object) : writable;
}

}  // namespace

void bind_dlpack(nb::module_& module) { module.def("dlpack_bits", dlpack_bits); }

}  // namespace sanderling::python
