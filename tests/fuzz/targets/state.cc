// Saved state, and with it safetensors. The parts are the header and the data.
#include <string>

#include "support/harness.h"

namespace sanderling::fuzz {
namespace {

/// The header's length comes first. Parts that have one already are a whole file.
std::string join(std::string_view header, std::string_view data) {
  const std::uint64_t size = header.size();
  std::string file(reinterpret_cast<const char*>(&size), header.starts_with('{') ? sizeof size : 0);
  return file.append(header).append(data);
}

void run(const Parts& parts) {
  static const Model model = load(scratch("accumulator.tflite"), {.threads = 1});
  Session session = model.session(small_session());
  attempt([&] { session.restore_state(write_scratch("state", join(parts[0], parts[1]))); });
  for (const TensorInfo& variable : session.variables())
    touch(session.read_variable(variable.name));
  session.prewarm({}, {.signature = model.signatures()[0].key});
}

}  // namespace

const Target kTarget = {{Syntax::kAny, Syntax::kWords}, run};

}  // namespace sanderling::fuzz
