#include "cli/session_arguments.h"

#include "cli/values.h"

namespace sanderling::cli {

Argument SessionArguments::state_argument() {
  return {"--load-state", &state, "FILE", "Start from the variables that --save-state wrote"};
}

Argument SessionArguments::folder_argument() {
  return {"--allowed-folder", &folder, "FOLDER",
          "Where the model may save and restore (default: only paths given as inputs)"};
}

Argument SessionArguments::memory_argument() {
  return {"--memory-limit", &memory_limit, "SIZE", "Fail if tensors need more, such as 64MiB"};
}

Session SessionArguments::open(const Model& model) const {
  SessionOptions options = {.allowed_folder = folder};
  if (!memory_limit.empty()) options.memory_limit = parse_size("--memory-limit", memory_limit);
  Session session = model.session(options);
  if (!state.empty()) session.restore_state(state);
  return session;
}

}  // namespace sanderling::cli
