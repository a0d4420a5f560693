/// The parts of `sanderling._native`, which only the package's own Python calls. _native.pyi gives
/// their types.
#pragma once

#include "convert.h"

namespace sanderling::python {

void bind_model(nb::module_& module);
void bind_session(nb::module_& module);
void bind_classifier(nb::module_& module);

}  // namespace sanderling::python
