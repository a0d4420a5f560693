/// Changes of encoding. docs/quantization.md gives the arithmetic.
#pragma once

#include <optional>
#include <string_view>

#include "graph/op.h"
#include "graph/type.h"

namespace sanderling::ops {

/// Operands: x, float or quantised. Stores its real values in the node's result encoding.
struct Quantize {
  static constexpr std::string_view kName = "quantize";

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x, quantised. Gives its real values as float32.
struct Dequantize {
  static constexpr std::string_view kName = "dequantize";

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x. The same integers under another quantisation, or none. It costs nothing in a run.
struct Reinterpret {
  static constexpr std::string_view kName = "reinterpret";
  std::shared_ptr<const Quantization> quantization;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x, 8-bit with one scale. The same real values as uint8 if it is int8, and the reverse.
struct FlipSign {
  static constexpr std::string_view kName = "flip_sign";

  static Encoding flipped(const Encoding& encoding);
  std::optional<Permutation> relabeling() const { return Permutation{}; }
  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
