/// How much error rounding explains. docs/diff.md gives the figures.
#pragma once

#include "analysis/diff/makeup.h"

namespace sanderling::diffing {

/// A range is set by the largest values of many samples, so it may be this many times what one
/// sample spans.
inline constexpr double kSpareRange = 4;

/// What holds of a pair in every sample.
struct PairFacts {
  Makeups makeups = {};
  /// The two stretches should be the same, as nearly all others are, and yet they are not.
  bool stands_out = false;
  /// Its elements are classes, indices, flags or strings, so that a near miss is a miss.
  bool is_discrete = false;
  Precision precision = Precision::kExact;  ///< The one at which they may round apart.
};

/// The relative error that a stretch at this precision may add.
double stretch_tolerance(Precision precision);
/// The relative error that the outputs of a whole model at this precision may come to.
double model_tolerance(Precision precision);

/// The precision at which two stretches may round apart. What both round alike does not count.
Precision precision_between(const Makeups& makeups);

/// The relative error that a pair's operators may add.
double arithmetic_tolerance(const PairFacts& facts);
/// The error of an element that rounding explains however small the result is. The norms are root
/// mean squares.
double rounding_floor(const Point& a, const Point& b, const PairFacts& facts, double operand_norm,
                      double result_norm);
/// The sum of squared errors that quantising a pair's own values may add.
double quantization_squares(const Point& a, const Point& b, const Makeups& makeups,
                            const std::array<Reals, 2>& values);

/// The side whose grid has the larger steps.
std::size_t coarser_side(const Point& a, const Point& b);

}  // namespace sanderling::diffing
