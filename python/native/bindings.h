/// The parts of `sanderling._native`, which only the package's own Python calls. _native.pyi gives
/// their types.
#pragma once

#include <sanderling/custom_operator.h>

#include "convert.h"

namespace sanderling::python {

void bind_model(nb::module_& module);
void bind_session(nb::module_& module);
void bind_runner(nb::module_& module);
void bind_profile(nb::module_& module);
void bind_diff(nb::module_& module);
void bind_pipeline(nb::module_& module);
void bind_custom_operator(nb::module_& module);
void bind_dlpack(nb::module_& module);
void bind_image(nb::module_& module);
void bind_classifier(nb::module_& module);

/// From the two methods of _custom_operator.py that take and give packed values.
CustomOperator to_custom_operator(nb::handle shape_rule, nb::handle run);

}  // namespace sanderling::python
