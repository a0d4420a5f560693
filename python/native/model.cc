#include <sanderling/cache.h>
#include <sanderling/devices.h>
#include <sanderling/model.h>

#include <list>

#include "bindings.h"
#include "processing.h"
#include "stopping.h"
#include "tensors.h"

namespace sanderling::python {
namespace {

using nb::literals::operator""_a;

nb::list signatures(const Model& model) {
  nb::list results;
  for (const Signature& signature : model.signatures()) {
    results.append(public_class("Signature")("key"_a = signature.key,
                                             "inputs"_a = to_python(signature.inputs),
                                             "outputs"_a = to_python(signature.outputs)));
  }
  return results;
}

std::string resolve_key(const Model& model, nb::handle key) {
  return model.signature(optional_text(key, "key")).key;
}

nb::object metadata(const Model& model) {
  const Metadata& metadata = model.metadata();
  return public_class("Metadata")(
      "mean"_a = metadata.mean, "std"_a = metadata.std, "channel_order"_a = metadata.channel_order,
      "layout"_a = metadata.layout, "resize"_a = metadata.resize,
      "labels"_a = printable_list(metadata.labels), "pad_value"_a = metadata.pad_value,
      "width"_a = metadata.width, "height"_a = metadata.height, "top"_a = metadata.top,
      "multi_label"_a = metadata.multi_label, "threshold"_a = metadata.threshold,
      "hierarchical"_a = metadata.hierarchical);
}

nb::object plan(const Model& model, nb::handle signature, nb::handle shapes) {
  const std::string key = optional_text(signature, "signature");
  const auto sizes = to_shapes(shapes);
  const Plan plan = without_gil([&] { return model.plan(key, sizes); });
  nb::list steps;
  for (const PlanStep& step : plan.steps) {
    steps.append(public_class("PlanStep")(
        "kernel"_a = step.kernel, "reference"_a = step.reference, "sources"_a = step.sources,
        "dtype"_a = to_python(step.dtype), "shape"_a = to_python(step.shape),
        "flops"_a = step.flops, "device"_a = step.device,
        "partition"_a = step.partition < 0 ? nb::none() : nb::cast(step.partition),
        "reason"_a = step.reason));
  }
  return public_class("Plan")("instruction_set"_a = plan.instruction_set, "steps"_a = steps);
}

nb::list list_devices() {
  nb::list found;
  for (const DeviceInfo& device : without_gil(devices)) {
    found.append(public_class("DeviceInfo")(
        "name"_a = device.name, "description"_a = device.description, "kind"_a = device.kind,
        "precisions"_a = device.precisions, "memory_bytes"_a = device.memory_bytes));
  }
  return found;
}

Model load_model(nb::handle source, const nb::tuple& stopping, const nb::kwargs& given) {
  LoadOptions options = to_load_options(stopping);
  options.threads = argument<int>(given["threads"], "threads", "a number of threads");
  options.precision = argument<std::string>(given["precision"], "precision", "a string");
  options.device = argument<std::string>(given["device"], "device", "a string");
  options.clustering = argument<bool>(given["clustering"], "clustering", "True or False");
  options.offload_small = argument<bool>(given["offload_small"], "offload_small", "True or False");
  options.optimize = argument<bool>(given["optimize"], "optimize", "True or False");
  options.flush_subnormals =
      argument<bool>(given["flush_subnormals"], "flush_subnormals", "True or False");
  options.save_memory = argument<bool>(given["save_memory"], "save_memory", "True or False");
  options.cache_folder = optional_path(given["cache_folder"], "cache_folder");
  options.debug_symbols = optional_path(given["debug_symbols"], "debug_symbols");
  options.preprocess = to_preprocess(given["preprocess"]);
  options.postprocess = to_postprocess(given["postprocess"]);
  options.cache_limit =
      argument<std::int64_t>(given["cache_limit"], "cache_limit", "a whole number of bytes");
  for (const auto& [type, functions] : nb::cast<nb::dict>(given["custom_operators"])) {
    options.custom_operators[argument<std::string>(type, "a custom operator's type", "a string")] =
        to_custom_operator(functions[0], functions[1]);
  }
  std::list<BorrowedBytes> files;
  for (const auto& [name, bytes] : nb::cast<nb::dict>(given["external_data"])) {
    options.external_data[argument<std::string>(name, "a name in external_data", "a string")] = {
        files.emplace_back(bytes, "a file in external_data").bytes()};
  }
  if (holds_bytes(source)) {
    const BorrowedBytes model(source, "the model");
    return without_gil([&] { return load(model.bytes(), options); });
  }
  const auto path = argument<std::filesystem::path>(source, "the model", "a path or bytes");
  return without_gil([&] { return load(path, options); });
}

template <std::vector<CacheEntry> (*kAction)(const std::filesystem::path&)>
nb::list cache_entries(nb::handle folder) {
  const auto path = argument<std::filesystem::path>(folder, "folder", "a path");
  nb::list results;
  for (const CacheEntry& entry : without_gil([&] { return kAction(path); })) {
    const std::chrono::duration<double> since_epoch = entry.last_used.time_since_epoch();
    results.append(public_class("CacheEntry")(
        "path"_a = entry.path, "model"_a = printable(entry.model), "bytes"_a = entry.bytes,
        "last_used"_a = since_epoch.count(), "in_use"_a = entry.in_use));
  }
  return results;
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def("format", &Model::format)
      .def("metadata", metadata)
      .def("recipe", [](const Model& model) { return to_python(model.recipe()); })
      .def("threads", &Model::threads)
      .def("signatures", signatures)
      .def("resolve_key", resolve_key, nb::arg().none())
      .def("operator_counts", &Model::operator_counts)
      .def("plan", plan, nb::arg().none(), nb::arg());
  module.def("load", load_model, nb::arg().none(), nb::arg(), "options"_a);
  module.def("devices", list_devices);
  module.def("list_cache", cache_entries<list_cache>, nb::arg().none());
  module.def("clear_cache", cache_entries<clear_cache>, nb::arg().none());
}

}  // namespace sanderling::python
