/// How tensors and their descriptions cross between Python and C++. Everything here needs the GIL.
///
/// A tensor crosses as (type name, shape, elements), which _arrays.py packs and unpacks. The
/// elements are contiguous memory or, for strings, a list.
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

  const TensorView& view() const { return view_; }

 private:
  std::optional<BorrowedBytes> memory_;
  std::vector<std::string> strings_;
  TensorView view_;
};

/// A dict of packed tensors, read in place.
class BorrowedInputs {
 public:
  explicit BorrowedInputs(const nb::dict& packed);

  const Inputs& views() const { return views_; }

 private:
  std::list<BorrowedTensor> tensors_;
  Inputs views_;
};

/// The result keeps its elements alive: through the tensor's owner, else `owner`, else a copy.
nb::tuple pack(const Tensor& tensor, nb::handle owner = {});

/// A class of _model_info.py.
nb::object model_info(const char* name);
nb::object to_python(DType dtype);
nb::tuple to_python(const Shape& shape);
nb::object to_python(const std::optional<Quantization>& quantization);
nb::object to_python(const TensorInfo& tensor);
nb::list to_python(const std::vector<TensorInfo>& tensors);

}  // namespace sanderling::python
