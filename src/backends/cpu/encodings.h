/// The encodings that kernels take, in the kernels' terms.
#pragma once

#include <optional>
#include <string_view>

#include "graph/type.h"
#include "kernels/elementwise.h"
#include "ops/elementwise.h"

namespace sanderling::cpu {

inline bool is_float32(const Encoding& encoding) { return encoding.dtype == DType::kFloat32; }

/// 8-bit with one scale.
inline bool is_bytes(const Encoding& encoding) {
  return is_8_bit(encoding.dtype) && encoding.is_per_tensor();
}

/// The form in which the passes leave 8-bit activations.
inline bool is_unsigned_bytes(const Encoding& encoding) {
  return encoding.dtype == DType::kUInt8 && encoding.is_per_tensor();
}

/// Ends a kernel's name: "f32" or "u8".
inline std::string_view type_name(const Encoding& encoding) {
  return is_float32(encoding) ? "f32" : "u8";
}

/// One element that stands for zero. A quantised encoding must have one scale.
Tensor real_zero(const Encoding& encoding);

/// For an 8-bit type with one scale, or none.
kernels::ByteCoding byte_coding(const Encoding& encoding);

/// What the reference makes of each stored byte. Without a function it only changes the encoding.
kernels::ByteTable byte_table(const Encoding& from, const std::optional<ops::Unary>& function,
                              const Encoding& to);

}  // namespace sanderling::cpu
