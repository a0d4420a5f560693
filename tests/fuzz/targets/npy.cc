// NumPy's .npy and .npz files.
#include <sanderling/tensor_file.h>

#include "support/harness.h"

namespace sanderling::fuzz {
namespace {

void run(const Parts& parts) {
  const std::filesystem::path path = write_scratch("tensors", parts[0]);
  if (!parts[0].starts_with("PK")) return touch(load_npy(path));
  for (const auto& [name, tensor] : load_npz(path)) touch(tensor);
}

}  // namespace

const Target kTarget = {{Syntax::kAny}, run};

}  // namespace sanderling::fuzz
