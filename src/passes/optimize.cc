#include "passes/optimize.h"

namespace sanderling::passes {

void optimize(Graph& /*graph*/, const Stop& stop) { stop.check(); }

}  // namespace sanderling::passes
