// Pipeline files. The parts are the file, the two that TVM's form refers to, and a stage's weights.
#include <sanderling/pipeline.h>

#include <algorithm>

#include "support/harness.h"

namespace sanderling::fuzz {
namespace {

/// A pipeline file may name any path, and the fuzzer should read only its own files.
bool may_lead_outside(std::string_view text) {
  constexpr std::string_view kSigns[] = {"\"/", "..", "\\/", "\\u002"};
  return std::ranges::any_of(kSigns, [&](auto sign) { return text.find(sign) != text.npos; });
}

void run(const Parts& parts) {
  if (std::any_of(parts.begin(), parts.end() - 1, may_lead_outside)) return;
  write_scratch("load_config", parts[1]);
  write_scratch("pipeline_config", parts[2]);
  write_scratch("weights", parts[3]);
  const PipelineConfig config = read_pipeline(write_scratch("pipeline.json", parts[0]));
  // Each replica is a thread.
  if (std::ranges::any_of(config.stages, [](const Stage& stage) { return stage.replicas > 4; }))
    return;
  const StageFunction same = [](const StageCall& call) { return call.inputs; };
  Pipeline pipeline(config, {.functions = {{"same", same}}, .load = quick_load()});
  Tensors inputs;
  for (const PipelinePort& port : pipeline.inputs()) inputs[port.name] = {DType::kFloat32, {2}};
  pipeline.submit(inputs, {.timeout = quick_run().timeout}).get();
}

}  // namespace

const Target kTarget = {{Syntax::kAny, Syntax::kAny, Syntax::kAny, Syntax::kAny}, run};

}  // namespace sanderling::fuzz
