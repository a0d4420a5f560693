#pragma once

#include "formats/imported_model.h"

namespace sanderling::tflite {

extern const Format kFormat;

}  // namespace sanderling::tflite
