// TFLite models.
#include "support/run_model.h"

namespace sanderling::fuzz {

const Target kTarget = {{Syntax::kWords, Syntax::kWords, Syntax::kBytes},
                        [](const Parts& parts) { load_and_run(parts, "unused.bin"); }};

}  // namespace sanderling::fuzz
