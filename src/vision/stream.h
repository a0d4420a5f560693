#pragma once

#include "vision/workers.h"

namespace sanderling {

struct ClassifierStream::State : vision::Workers {
  using Workers::Workers;
};

}  // namespace sanderling
