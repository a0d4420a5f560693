/// Small unsigned codes packed into words along one axis.
#pragma once

#include <sanderling/tensor.h>

#include <cstdint>
#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Each group of codes forms one number, of which the first is the lowest digit. The numbers take
/// as few bits as hold any of them, and follow each other from the lowest bit of a row's first
/// word.
struct CodeLayout {
  int axis;  ///< Not negative.
  std::int64_t radix;
  std::int64_t group_size = 1;
};

/// Operands: uint8 codes. One beyond the radix counts modulo the radix.
struct Pack {
  static constexpr std::string_view kName = "pack";
  CodeLayout layout;
  DType word = DType::kUInt8;  ///< Or uint32.

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: words, uint8 or uint32; how many codes to take from each row.
struct Unpack {
  static constexpr std::string_view kName = "unpack";
  CodeLayout layout;
  DType code = DType::kUInt8;  ///< Any integer type of one byte, which gets the code's bits.

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
