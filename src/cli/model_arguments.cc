#include "cli/model_arguments.h"

#include "cli/interrupt.h"
#include "cli/values.h"

namespace sanderling::cli {

std::vector<Argument> ModelArguments::around(std::vector<Argument> own) {
  own.insert(own.begin(), {"MODEL", &path, "", "A TFLite or ONNX file"});
  own.insert(
      own.end(),
      {{"--threads", &threads, "N", "The most threads to use (default: all processors)"},
       {"--precision", &options.precision, "NAME", "The arithmetic of float operators: f32"},
       {"--device", &options.device, "NAME", "Where the model runs: cpu"},
       {"--no-optimize", &no_optimize, "", "Use the graph as imported, on reference operators"},
       {"--json", &json, "", "Print JSON"}});
  return own;
}

Argument ModelArguments::timeout_argument() {
  return {"--timeout", &timeout, "TIME", "Stop a run that takes longer, such as 50ms or 2s"};
}

Model ModelArguments::load() const {
  LoadOptions chosen = options;
  chosen.threads = threads.value_or(0);
  chosen.optimize = !no_optimize;
  return sanderling::load(path, chosen);
}

RunOptions ModelArguments::run_options(const std::string& signature) const {
  RunOptions chosen = {.signature = signature, .cancel = interrupt_token()};
  if (!timeout.empty()) chosen.timeout = parse_duration("--timeout", timeout);
  return chosen;
}

}  // namespace sanderling::cli
