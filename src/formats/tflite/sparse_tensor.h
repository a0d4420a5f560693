#pragma once

#include <span>

#include "formats/tflite/model_file.h"

namespace sanderling::tflite {

/// The dense form of a sparse tensor, whose elements that are not left out are in `stored`.
Tensor densify(ModelFile& file, const schema::Sparsity& sparsity, DType dtype, const Shape& shape,
               std::span<const std::byte> stored);

}  // namespace sanderling::tflite
