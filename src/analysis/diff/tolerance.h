/// How much error rounding explains. docs/diff.md gives the figures.
#pragma once

#include "analysis/diff/makeup.h"

namespace sanderling::diffing {

/// The relative error that a stretch at this precision may add.
double stretch_tolerance(Precision precision);
/// The relative error that the outputs of a whole model at this precision may come to.
double model_tolerance(Precision precision);

/// The precision at which two stretches may round apart. What both round alike does not count.
Precision precision_between(const Makeups& makeups);

/// The root mean square of the error that quantising a pair's own values may add. `finer` are the
/// values of the side with the finer grid.
double quantization_noise(const Point& a, const Point& b, const Makeups& makeups,
                          const Reals& finer);

/// The side whose grid has the larger steps.
std::size_t coarser_side(const Point& a, const Point& b);

}  // namespace sanderling::diffing
