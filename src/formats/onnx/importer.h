#pragma once

#include "formats/imported_model.h"

namespace sanderling::onnx {

extern const Format kFormat;

}  // namespace sanderling::onnx
