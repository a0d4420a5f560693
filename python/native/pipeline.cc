#include <nanobind/stl/pair.h>
#include <sanderling/pipeline.h>

#include "bindings.h"
#include "processing.h"
#include "stage_function.h"
#include "stopping.h"
#include "tensors.h"

namespace sanderling::python {
namespace {

using nb::literals::operator""_a;
using HeldPipeline = Released<Pipeline>;
using Names = std::vector<std::string>;

WaitOptions to_wait_options(const nb::tuple& stopping) {
  const RunOptions run = to_run_options(stopping);
  return {run.timeout, run.cancel, run.should_abort, run.polling_period};
}

Endpoint to_endpoint(nb::handle source) {
  if (nb::isinstance<nb::str>(source)) return {{}, nb::cast<std::string>(source)};
  auto [stage, output] = argument<std::pair<std::string, std::string>>(
      source, "a source", "the name of a pipeline input, or a pair of a stage and its output");
  return {std::move(stage), std::move(output)};
}

/// `work` is a path, a native Model or a function.
Stage to_stage(nb::handle name, nb::handle given, nb::handle work) {
  Stage stage = {
      .name = argument<std::string>(name, "a stage's name", "a string"),
      .function_name = optional_text(given.attr("function_name"), "function_name"),
      .outputs = argument<Names>(given.attr("outputs"), "outputs", "a list of names"),
      .replicas = argument<int>(given.attr("replicas"), "replicas", "a whole number"),
      .affinity =
          argument<std::vector<int>>(given.attr("affinity"), "affinity", "a list of processors"),
      .threads = argument<int>(given.attr("threads"), "threads", "a whole number"),
      .signature = optional_text(given.attr("signature"), "signature"),
      .weights = optional_path(given.attr("weights"), "weights"),
      .device = argument<std::string>(given.attr("device"), "device", "a string"),
      .precision = argument<std::string>(given.attr("precision"), "precision", "a string"),
      .preprocess = to_preprocess(given.attr("preprocess")),
      .postprocess = to_postprocess(given.attr("postprocess"))};
  for (const auto& [input, source] : nb::dict(given.attr("inputs")))
    stage.inputs[to_name(input)] = to_endpoint(source);
  if (nb::isinstance<Model>(work)) {
    stage.loaded = nb::cast<const Model&>(work);
  } else if (PyCallable_Check(work.ptr()) != 0) {
    stage.function = to_stage_function(work);
  } else {
    stage.model =
        argument<std::filesystem::path>(work, "a stage's work", "a path, a Model or a function");
  }
  return stage;
}

PipelineConfig to_config(const nb::list& stages, const nb::dict& outputs, nb::handle groups,
                         nb::handle capacity) {
  PipelineConfig config = {
      .parameter_groups = argument<std::map<std::string, Names>>(
          groups, "parameter_groups", "a mapping from names to lists of stages"),
      .capacity = argument<int>(capacity, "capacity", "a whole number")};
  for (const nb::handle stage : stages)
    config.stages.push_back(to_stage(stage[0], stage[1], stage[2]));
  for (const auto& [name, source] : outputs)
    config.outputs.push_back({to_name(name), to_endpoint(source)});
  return config;
}

PipelineConfig split(nb::handle model, const nb::tuple& stopping, const nb::kwargs& given) {
  SplitOptions options = {argument<int>(given["stages"], "stages", "a whole number"),
                          argument<Names>(given["at"], "at", "a list of names"),
                          optional_text(given["signature"], "signature"),
                          to_shapes(given["shapes"]), to_load_options(stopping)};
  options.load.precision = argument<std::string>(given["precision"], "precision", "a string");
  const auto path = argument<std::filesystem::path>(model, "the model", "a path");
  return without_gil([&] { return split_model(path, options); });
}

/// `source` is a PipelineConfig or a path.
HeldPipeline make_pipeline(nb::handle source, const nb::dict& functions, nb::handle trace,
                           const nb::tuple& stopping) {
  PipelineOptions options = {.trace = argument<bool>(trace, "trace", "True or False"),
                             .load = to_load_options(stopping)};
  for (const auto& [name, function] : functions)
    options.functions[to_name(name)] = to_stage_function(function);
  if (nb::isinstance<PipelineConfig>(source)) {
    const auto& config = nb::cast<const PipelineConfig&>(source);
    return HeldPipeline(without_gil([&] { return Pipeline(config, options); }));
  }
  const auto path = argument<std::filesystem::path>(source, "the pipeline file", "a path");
  return HeldPipeline(without_gil([&] { return Pipeline::load(path, options); }));
}

/// The caller may use its arrays again at once.
Tensors copies_of(const nb::dict& packed) {
  const BorrowedInputs inputs(packed);
  Tensors copies;
  for (const auto& [name, view] : inputs.views()) copies[name] = Tensor::copy_of(view);
  return copies;
}

template <auto kAdd>
auto add_item(HeldPipeline& pipeline, const nb::dict& packed, const nb::tuple& stopping) {
  const WaitOptions options = to_wait_options(stopping);
  Tensors inputs = copies_of(packed);
  return without_gil([&] { return (pipeline.operator->()->*kAdd)(std::move(inputs), options); });
}

/// A dict of the outputs, or the exception.
nb::object outcome(const Future& future) {
  try {
    nb::dict arrays;
    for (const auto& [name, tensor] : future.get()) arrays[nb::cast(name)] = to_array(tensor);
    return arrays;
  } catch (const Error& error) {
    return to_exception(error);
  }
}

nb::list to_ports(const std::vector<PipelinePort>& ports) {
  nb::list results;
  for (const auto& [name, endpoints, info] : ports) {
    nb::list pairs;
    for (const auto& [stage, tensor] : endpoints)
      pairs.append(nb::make_tuple(stage.empty() ? nb::none() : nb::cast(stage), tensor));
    results.append(public_class("PipelinePort")("name"_a = name, "endpoints"_a = nb::tuple(pairs),
                                                "info"_a = info ? to_python(*info) : nb::none()));
  }
  return results;
}

nb::object statistics(const HeldPipeline& pipeline) {
  const PipelineStatistics all = pipeline->statistics();
  nb::dict stages;
  for (const StageStatistics& stage : all.stages) {
    stages[nb::cast(stage.name)] = public_class("StageStatistics")(
        "replicas"_a = stage.replicas, "threads"_a = stage.threads, "count"_a = stage.count,
        "failed"_a = stage.failed, "mean_ms"_a = stage.mean_ms, "max_ms"_a = stage.max_ms,
        "wait_ms"_a = stage.wait_ms, "use"_a = stage.use);
  }
  return public_class("PipelineStatistics")(
      "accepted"_a = all.accepted, "completed"_a = all.completed, "failed"_a = all.failed,
      "seconds"_a = all.seconds, "latency_ms"_a = all.latency_ms, "stages"_a = stages,
      "bottleneck"_a = all.bottleneck.empty() ? nb::none() : nb::cast(all.bottleneck),
      "_table"_a = to_table(all));
}

void bind_future(nb::module_& module) {
  nb::class_<Future>(module, "Future")
      .def("item", &Future::item)
      .def("ready", &Future::ready)
      .def("cancel", &Future::cancel)
      .def("outcome", outcome)
      .def("wait", [](const Future& future, const nb::tuple& stopping) {
        const WaitOptions options = to_wait_options(stopping);
        return without_gil([&] { return future.wait(options); });
      });
}

void bind_streaming(nb::class_<HeldPipeline>& type) {
  type.def("submit", add_item<&Pipeline::submit>)
      .def("push", add_item<&Pipeline::push>)
      .def("has_room", [](HeldPipeline& self) { return self->has_room(); })
      .def("poll", [](HeldPipeline& self) { return self->poll(); })
      .def("next",
           [](HeldPipeline& self, const nb::tuple& stopping) {
             const WaitOptions options = to_wait_options(stopping);
             return without_gil([&] { return self->next(options); });
           })
      .def("drain",
           [](HeldPipeline& self, const nb::tuple& stopping) {
             const WaitOptions options = to_wait_options(stopping);
             without_gil([&] { self->drain(options); });
           })
      .def(
          "close",
          [](HeldPipeline& self, nb::handle seconds) {
            const auto patience = to_period(seconds, "patience").value_or(kDefaultPatience);
            return without_gil([&] { return self->close(patience); });
          },
          nb::arg().none())
      .def(
          "set_parameters",
          [](HeldPipeline& self, nb::handle group, const nb::dict& packed) {
            const auto name = argument<std::string>(group, "group", "a string");
            const Tensors weights = copies_of(packed);
            without_gil([&] { self->set_parameters(name, weights); });
          },
          nb::arg().none(), nb::arg());
}

}  // namespace

void bind_pipeline(nb::module_& module) {
  bind_stage_function(module);
  bind_future(module);
  const nb::class_<PipelineConfig> config(module, "PipelineConfig");
  nb::class_<HeldPipeline> type(module, "Pipeline");
  bind_streaming(type);
  type.def("inputs", [](HeldPipeline& self) { return to_ports(self->inputs()); })
      .def("outputs", [](HeldPipeline& self) { return to_ports(self->outputs()); })
      .def("capacity", [](HeldPipeline& self) { return self->capacity(); })
      .def("parameter_groups", [](HeldPipeline& self) { return self->config().parameter_groups; })
      .def("notices", [](HeldPipeline& self) { return printable_list(self->config().notices); })
      .def("statistics", statistics)
      .def("trace", [](HeldPipeline& self) { return without_gil([&] { return self->trace(); }); })
      .def(
          "save",
          [](HeldPipeline& self, nb::handle file) {
            const auto path = argument<std::filesystem::path>(file, "path", "a path");
            without_gil([&] { self->save(path); });
          },
          nb::arg().none());
  module.def("make_pipeline_config", to_config, nb::arg(), nb::arg(), nb::arg().none(),
             nb::arg().none());
  module.def("split_model", split, nb::arg().none(), nb::arg(), "options"_a);
  module.def("make_pipeline", make_pipeline, nb::arg().none(), nb::arg(), nb::arg().none(),
             nb::arg());
}

}  // namespace sanderling::python
