#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Operands: x; then either sizes (integers) or, with those left out, scales (float32), one for
/// each axis. A scale gives the size floor(input * scale). Linear mode does not antialias.
struct Resize {
  static constexpr std::string_view kName = "resize";
  enum class Mode { kNearest, kLinear };
  /// Where output position i lies on the input.
  enum class Coordinates {
    kAsymmetric,          ///< i / scale
    kHalfPixel,           ///< (i + 0.5) / scale - 0.5
    kHalfPixelUnlessOne,  ///< The same, but 0 if the output has one element.
    kHalfPixelUnshifted,  ///< (i + 0.5) / scale
    kAlignCorners,        ///< i * (input - 1) / (output - 1)
  };
  /// How nearest mode picks an element.
  enum class Rounding { kFloor, kCeil, kHalfDown, kHalfUp };
  Mode mode;
  Coordinates coordinates;
  Rounding rounding = Rounding::kFloor;
  /// Multiplies by input / output where the formulas divide by the scale, as TensorFlow does. The
  /// two round differently in float32, which can change the nearest element.
  bool inverse_scale = false;

  /// Where an output position lies on the input, in float32 as the formats' own runtimes have it.
  float source_coordinate(float position, float input, float output, float scale) const;
  /// The element that nearest mode picks.
  double round_coordinate(double coordinate) const;

  /// One output position is `(1 - weight) * x[first] + weight * x[second]`.
  struct Tap {
    std::int64_t first;
    std::int64_t second;
    float weight;
  };
  /// `scale` is the operand's, if scales were given.
  Tap tap(std::int64_t position, std::int64_t input, std::int64_t output,
          std::optional<float> scale) const;
  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
