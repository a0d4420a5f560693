#pragma once

#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// The discrete Fourier transform along one axis, computed in float64 in n log n time for any n.
///
/// Operands: x, floats whose last axis holds a real part and optionally an imaginary one; n, to
/// which the signal is cut or padded with zeros.
struct Fourier {
  static constexpr std::string_view kName = "fourier";
  int axis;  ///< Not negative, and not the last.
  bool inverse = false;
  /// The spectrum is that of a real signal, so only its first n / 2 + 1 frequencies are stored. The
  /// inverse then gives no imaginary parts.
  bool one_sided = false;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
