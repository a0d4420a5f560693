/// Preprocess, Postprocess and Recipe, from and to the classes of _processing.py.
#pragma once

#include <sanderling/processing.h>

#include "convert.h"

namespace sanderling::python {

/// None gives nothing.
std::optional<Preprocess> to_preprocess(nb::handle given);
std::optional<Postprocess> to_postprocess(nb::handle given);
nb::object to_python(const Recipe& recipe);

}  // namespace sanderling::python
