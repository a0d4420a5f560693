#pragma once

#include <vector>

#include "formats/coreml/literals.h"

namespace sanderling::coreml {

/// The functions of an ML Program that the model's description offers, the default one first.
std::vector<Function> read_program(const Message& program, const Message& description,
                                   LiteralReader& literals, WeightOverrides& overrides,
                                   const Stop& stop);

}  // namespace sanderling::coreml
