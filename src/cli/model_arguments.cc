#include "cli/model_arguments.h"

#include <cstdlib>

#include "cli/interrupt.h"
#include "cli/values.h"

namespace sanderling::cli {

std::string cache_folder_or_default(const std::string& given) {
  const char* variable = std::getenv("SANDERLING_CACHE");  // NOLINT(concurrency-mt-unsafe)
  return given.empty() && variable ? variable : given;
}

std::vector<Argument> ModelArguments::around(std::vector<Argument> own) {
  own.insert(own.begin(), {"MODEL", &path, "", "A TFLite, ONNX, OpenVINO IR or Core ML model"});
  own.insert(
      own.end(),
      {{"--timeout", &timeout, "TIME", "Stop loading, or a run, that takes longer: 50ms, 2s"},
       {"--threads", &threads, "N", "The most threads to use (default: all processors)"},
       {"--precision", &options.precision, "NAME",
        "The arithmetic of float operators: f32, bf16, or on a GPU f16"},
       {"--device", &options.device, "NAME",
        "Where the model runs: cpu, vulkan, or one such as vulkan:1"},
       {"--no-clustering", &no_clustering, "", "Keep the operators' order when a GPU takes some"},
       {"--offload-small", &options.offload_small, "", "Give a GPU even the smallest partitions"},
       {"--cache", &cache_folder, "FOLDER",
        "Keep packed weights there (default: $SANDERLING_CACHE, or none)"},
       {"--cache-limit", &cache_limit, "SIZE", "The most that the cache holds (default: 10GiB)"},
       {"--save-memory", &options.save_memory, "", "Keep weights small, at a cost in speed"},
       {"--no-optimize", &no_optimize, "", "Use the graph as imported, on reference operators"},
       {"--json", &json, "", "Print JSON"}});
  return own;
}

Argument ModelArguments::symbols_argument() {
  return {"--debug-symbols", &debug_symbols, "FILE.json", "Where each operator came from"};
}

Model ModelArguments::load() const {
  LoadOptions chosen = options;
  chosen.threads = threads.value_or(0);
  chosen.optimize = !no_optimize;
  chosen.clustering = !no_clustering;
  chosen.cache_folder = cache_folder_or_default(cache_folder);
  if (!cache_limit.empty()) chosen.cache_limit = parse_size("--cache-limit", cache_limit);
  chosen.debug_symbols = debug_symbols;
  chosen.timeout = run_options().timeout;
  return sanderling::load(path, chosen);
}

RunOptions ModelArguments::run_options(const std::string& signature) const {
  RunOptions chosen = {.signature = signature, .cancel = interrupt_token()};
  if (!timeout.empty()) chosen.timeout = parse_duration("--timeout", timeout);
  return chosen;
}

}  // namespace sanderling::cli
