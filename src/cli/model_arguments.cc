#include "cli/model_arguments.h"

#include "cli/interrupt.h"
#include "cli/values.h"

namespace sanderling::cli {

std::vector<Argument> ModelArguments::around(std::vector<Argument> own) {
  own.insert(own.begin(), {"MODEL", &path, "", "A TFLite or ONNX file"});
  own.insert(
      own.end(),
      {{"--timeout", &timeout, "TIME", "Stop loading, or a run, that takes longer: 50ms, 2s"},
       {"--threads", &threads, "N", "The most threads to use (default: all processors)"},
       {"--precision", &options.precision, "NAME", "The arithmetic of float operators: f32"},
       {"--device", &options.device, "NAME", "Where the model runs: cpu"},
       {"--no-optimize", &no_optimize, "", "Use the graph as imported, on reference operators"},
       {"--json", &json, "", "Print JSON"}});
  return own;
}

Model ModelArguments::load() const {
  LoadOptions chosen = options;
  chosen.threads = threads.value_or(0);
  chosen.optimize = !no_optimize;
  chosen.timeout = run_options().timeout;
  return sanderling::load(path, chosen);
}

RunOptions ModelArguments::run_options(const std::string& signature) const {
  RunOptions chosen = {.signature = signature, .cancel = interrupt_token()};
  if (!timeout.empty()) chosen.timeout = parse_duration("--timeout", timeout);
  return chosen;
}

}  // namespace sanderling::cli
