#pragma once

#include "formats/imported_model.h"

namespace sanderling::openvino {

extern const Format kFormat;

}  // namespace sanderling::openvino
