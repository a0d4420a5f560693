// Core ML models: NeuralNetworks, and ML Programs with their weights.
#include "support/run_model.h"

namespace sanderling::fuzz {

const Target kTarget = {{Syntax::kProtobuf, Syntax::kWords, Syntax::kBytes},
                        [](const Parts& parts) { load_and_run(parts, "weights/weight.bin"); }};

}  // namespace sanderling::fuzz
