/// What stops a run or a load, Ctrl-C included.
#pragma once

#include <sanderling/model.h>

#include "convert.h"

namespace sanderling::python {

/// `stopping` is (timeout, cancel, should_abort, polling_period), and must outlive the options.
RunOptions to_run_options(const nb::tuple& stopping);
LoadOptions to_load_options(const nb::tuple& stopping);
/// Adds the names of the outputs wanted, or None for all.
RunOptions to_run_options(const nb::tuple& stopping, nb::handle outputs);

}  // namespace sanderling::python
