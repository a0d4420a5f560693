#pragma once

#include <sanderling/tensor.h>

#include <optional>
#include <string_view>

namespace sanderling::openvino {

/// Takes the spelling of an attribute, such as "f32", or that of a port, such as "FP32".
std::optional<DType> find_dtype(std::string_view name);
/// Like find_dtype(), but refuses what it does not know.
DType to_dtype(std::string_view name);

/// The floats that 4-bit codes of the type "nf4" stand for.
Tensor decode_normal_floats(const Tensor& codes);

/// The type that values of this type are computed in. As in OpenVINO on a processor, that is
/// float32 for the 16-bit floats.
inline DType computed_dtype(DType dtype) {
  return dtype == DType::kFloat16 || dtype == DType::kBFloat16 ? DType::kFloat32 : dtype;
}

}  // namespace sanderling::openvino
