#pragma once

#include <string>

#include "support/harness.h"

namespace sanderling::fuzz {

/// Loads a model with and without optimising, and runs its signatures. The parts are the model, its
/// file of weights, and bytes that choose options, dynamic sizes and the inputs' values.
void load_and_run(const Parts& parts, const std::string& weights_name);

}  // namespace sanderling::fuzz
