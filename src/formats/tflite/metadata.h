#pragma once

#include <sanderling/model_info.h>

#include "formats/tflite/model_file.h"

namespace sanderling::tflite {

/// What the model's TFLite metadata, if it has any, says about its first input and output.
Metadata read_metadata(ModelFile& file);

}  // namespace sanderling::tflite
