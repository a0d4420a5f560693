// OpenVINO IR: the XML and its weights.
#include "support/run_model.h"

namespace sanderling::fuzz {

const Target kTarget = {{Syntax::kText, Syntax::kWords, Syntax::kBytes},
                        [](const Parts& parts) { load_and_run(parts, "model.bin"); }};

}  // namespace sanderling::fuzz
