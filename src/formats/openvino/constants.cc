#include "formats/openvino/constants.h"

#include "graph/elements.h"
#include "ops/elementwise.h"
#include "ops/indexing.h"
#include "ops/movement.h"

namespace sanderling::openvino {

Value* before_renaming(Value* x) {
  constexpr int kMostNames = 4;
  for (int i = 0; i < kMostNames && x->producer; ++i) {
    const auto* transpose = x->producer->op.as<ops::Transpose>();
    if (!transpose || !ops::is_identity(transpose->permutation)) break;
    x = x->producer->input(0);
  }
  return x;
}

const Tensor* stored_constant(Value* x) {
  x = before_renaming(x);
  if (x->producer && x->producer->op.as<ops::Cast>() && x->dtype() == DType::kFloat32) {
    const Value* narrow = x->producer->input(0);
    if (narrow->constant() && element_size(narrow->dtype()) <= 2) return narrow->constant();
  }
  return x->constant();
}

std::optional<double> sole_number(Value* x) {
  const Tensor* data = x->constant();
  if (!data || data->size() != 1 || data->dtype() == DType::kString) return std::nullopt;
  return Reader(*data).real(0);
}

Tensor as_floats(ModelFile& file, const Tensor& tensor, const Stop& stop) {
  file.budget().charge(tensor.bytes().size());
  Tensor floats = allocate_tensor(DType::kFloat32, tensor.shape());
  const Reader reader(tensor);
  Poller poller(stop);
  for (std::int64_t i = 0; float& number : floats.mutable_values<float>()) {
    number = static_cast<float>(reader.real(i++));
    poller.poll();
  }
  return floats;
}

}  // namespace sanderling::openvino
