#pragma once

#include "formats/onnx/tensors.h"

namespace sanderling::onnx {

Tensor load_dense(TensorLoader& loader, const SparseTensorMessage& sparse);

}  // namespace sanderling::onnx
