#pragma once

#include <sanderling/model.h>

#include "formats/imported_model.h"

namespace sanderling {

/// Builds the options' Preprocess and Postprocess into the graphs that have their input or output.
Recipe add_processing(ImportedModel& model, const LoadOptions& options);

}  // namespace sanderling
