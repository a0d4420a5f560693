#pragma once

#include "formats/onnx/messages.h"
#include "formats/weight_files.h"

namespace sanderling::onnx {

/// A tensor that lies in a file beside the model. Errors name the file; the caller names the
/// tensor.
Tensor load_external(formats::WeightFiles& files, const TensorMessage& tensor, DType dtype);

}  // namespace sanderling::onnx
