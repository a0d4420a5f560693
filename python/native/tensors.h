/// How tensors and their descriptions cross between Python and C++. Everything here needs the GIL.
///
/// A tensor crosses as (type name, shape, elements), which _arrays.py packs and unpacks. The
/// elements are contiguous memory or, for strings, a list. A small model runs in less time than
/// that takes, so plain arrays also cross as they are.
#pragma once

#include <sanderling/session.h>

#include <list>
#include <optional>

#include "convert.h"

namespace sanderling::python {

void bind_tensors(nb::module_& module);

/// Nothing if Sanderling has no type of that name.
std::optional<DType> dtype_named(std::string_view name);

/// A packed tensor, read in place.
class BorrowedTensor {
 public:
  /// `role` and `name` are for messages, as in "input 'x'".
  BorrowedTensor(nb::handle packed, const char* role, const std::string& name);
  /// Has no view unless the object is a dense ndarray of one of NumPy's own numbers.
  explicit BorrowedTensor(nb::handle array);

  bool has_view() const { return view_.has_value(); }
  const TensorView& view() const { return *view_; }

 private:
  std::optional<BorrowedBytes> memory_;
  std::vector<std::string> strings_;
  std::optional<TensorView> view_;
};

/// A dict of packed tensors, read in place. Or, from plain(), one of arrays.
class BorrowedInputs {
 public:
  explicit BorrowedInputs(const nb::dict& packed);
  /// Nothing unless `inputs` is a dict in which no value needs packing.
  static std::optional<BorrowedInputs> plain(nb::handle inputs);

  const Inputs& views() const { return views_; }

 private:
  BorrowedInputs() = default;

  std::list<BorrowedTensor> tensors_;
  Inputs views_;
};

/// The result keeps its elements alive: through the tensor's owner, else `owner`, else a copy.
nb::tuple pack(const Tensor& tensor, nb::handle owner = {});

/// An array that owns the tensor's elements.
nb::object to_array(const Tensor& tensor);

/// A class of the package itself.
nb::object public_class(const char* name);
nb::object to_python(DType dtype);
nb::tuple to_python(const Shape& shape);
nb::object to_python(const std::optional<Quantization>& quantization);
nb::object to_python(const TensorInfo& tensor);
nb::list to_python(const std::vector<TensorInfo>& tensors);

}  // namespace sanderling::python
