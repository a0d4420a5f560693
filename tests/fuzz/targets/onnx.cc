// ONNX models, with external data.
#include "support/run_model.h"

namespace sanderling::fuzz {

const Target kTarget = {{Syntax::kProtobuf, Syntax::kWords, Syntax::kBytes},
                        [](const Parts& parts) { load_and_run(parts, "weights.bin"); }};

}  // namespace sanderling::fuzz
