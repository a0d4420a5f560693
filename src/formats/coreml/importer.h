#pragma once

#include "formats/imported_model.h"

namespace sanderling::coreml {

extern const Format kFormat;

}  // namespace sanderling::coreml
