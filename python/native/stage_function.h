#pragma once

#include <sanderling/pipeline_config.h>

#include "convert.h"

namespace sanderling::python {

void bind_stage_function(nb::module_& module);

/// `function` takes a dict of arrays, the item's number and a function that says whether the item
/// is cancelled. It gives a dict.
StageFunction to_stage_function(nb::handle function);

}  // namespace sanderling::python
