// Pipelines and their futures.
#include <sanderling/pipeline.h>

#include "capi/call.h"
#include "capi/handles.h"

using namespace sanderling;
using namespace sanderling::capi;

struct sl_pipeline {
  Pipeline value;
  Signature ports;
};

struct sl_future {
  Future value;
};

namespace {

/// A pipeline that loads without functions has only models, so each port has a type.
std::vector<TensorInfo> infos_of(const std::vector<PipelinePort>& ports) {
  std::vector<TensorInfo> infos;
  for (const PipelinePort& port : ports) {
    infos.push_back(port.info.value());
    infos.back().name = port.name;
  }
  return infos;
}

}  // namespace

sl_status sl_pipeline_load(const char* path, const sl_load_options* options,
                           sl_pipeline** pipeline) {
  return create(pipeline, "pipeline", [&] {
    const LoadOptions load = value_of(options);
    Pipeline loaded = Pipeline::load(
        given_text(path, "path"),
        {.load = {
             .cache_folder = load.cache_folder, .timeout = load.timeout, .cancel = load.cancel}});
    Signature ports = {"", infos_of(loaded.inputs()), infos_of(loaded.outputs())};
    return sl_pipeline{std::move(loaded), std::move(ports)};
  });
}

void sl_pipeline_destroy(sl_pipeline* pipeline) { delete pipeline; }

sl_status sl_pipeline_signature(const sl_pipeline* pipeline, const sl_signature** signature) {
  return guarded(
      [&] { given(signature, "signature") = handle_of(given(pipeline, "pipeline").ports); });
}

sl_status sl_pipeline_submit(sl_pipeline* pipeline, const sl_tensors* inputs,
                             const sl_run_options* options, sl_future** future) {
  return create(future, "future", [&] {
    Tensors tensors;
    for (const auto& [name, tensor] : given(inputs, "inputs").entries) tensors[name] = tensor.value;
    const RunOptions run = value_of(options);
    return given(pipeline, "pipeline")
        .value.submit(std::move(tensors), {.timeout = run.timeout, .cancel = run.cancel});
  });
}

void sl_future_destroy(sl_future* future) { delete future; }

sl_status sl_future_wait(const sl_future* future, int64_t nanoseconds, int32_t* ready) {
  return guarded([&] {
    int32_t& result = given(ready, "ready");
    result = given(future, "future").value.wait({.timeout = timeout_of(nanoseconds)}) ? 1 : 0;
  });
}

sl_status sl_future_get(const sl_future* future, sl_tensors** outputs) {
  return create(outputs, "outputs", [&] { return list_of(given(future, "future").value.get()); });
}

sl_status sl_future_cancel(const sl_future* future) {
  return guarded([&] { given(future, "future").value.cancel(); });
}
