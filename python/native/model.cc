#include <sanderling/model.h>

#include "bindings.h"

namespace sanderling::python {
namespace {

using nb::literals::operator""_a;

/// A class or function of _model_info.py.
nb::object model_info(const char* name) {
  return nb::module_::import_("sanderling._model_info").attr(name);
}

nb::object to_python(DType dtype) {
  return nb::module_::import_("sanderling._arrays")
      .attr("dtype_named")(printable(to_string(dtype)));
}

nb::tuple to_python(const Shape& shape) { return nb::tuple(nb::cast(shape)); }

nb::object to_python(const std::optional<Quantization>& quantization) {
  if (!quantization) return nb::none();
  return model_info("Quantization")(
      "scales"_a = quantization->scales, "zero_points"_a = quantization->zero_points,
      "axis"_a = quantization->axis, "block_size"_a = quantization->block_size);
}

nb::list to_python(const std::vector<TensorInfo>& tensors) {
  nb::list results;
  for (const TensorInfo& tensor : tensors) {
    results.append(model_info("TensorInfo")(
        "name"_a = tensor.name, "dtype"_a = to_python(tensor.dtype),
        "shape"_a = to_python(tensor.shape), "quantization"_a = to_python(tensor.quantization),
        "example_shape"_a = to_python(tensor.example_shape), "producer"_a = tensor.producer));
  }
  return results;
}

nb::list signatures(const Model& model) {
  nb::list results;
  for (const Signature& signature : model.signatures()) {
    results.append(model_info("Signature")("key"_a = signature.key,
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
  nb::list labels;
  for (const std::string& label : metadata.labels) labels.append(printable(label));
  return model_info("Metadata")(
      "mean"_a = metadata.mean, "std"_a = metadata.std, "channel_order"_a = metadata.channel_order,
      "layout"_a = metadata.layout, "resize"_a = metadata.resize, "labels"_a = labels);
}

nb::object plan(const Model& model, nb::handle signature, nb::handle shapes) {
  const std::string key = optional_text(signature, "signature");
  const auto sizes =
      argument<std::map<std::string, Shape>>(shapes, "shapes", "a mapping from names to shapes");
  const Plan plan = without_gil([&] { return model.plan(key, sizes); });
  nb::list steps;
  for (const PlanStep& step : plan.steps) {
    steps.append(model_info("PlanStep")("kernel"_a = step.kernel, "reference"_a = step.reference,
                                        "sources"_a = step.sources,
                                        "dtype"_a = to_python(step.dtype),
                                        "shape"_a = to_python(step.shape), "flops"_a = step.flops));
  }
  return model_info("Plan")("instruction_set"_a = plan.instruction_set, "steps"_a = steps);
}

Model load_model(nb::handle source, const nb::kwargs& given) {
  const LoadOptions options = {
      .threads = argument<int>(given["threads"], "threads", "a number of threads"),
      .precision = argument<std::string>(given["precision"], "precision", "a string"),
      .device = argument<std::string>(given["device"], "device", "a string"),
      .optimize = argument<bool>(given["optimize"], "optimize", "True or False"),
      .flush_subnormals =
          argument<bool>(given["flush_subnormals"], "flush_subnormals", "True or False")};
  if (holds_bytes(source)) {
    const BorrowedBytes model(source, "the model");
    return without_gil([&] { return load(model.bytes(), options); });
  }
  const auto path = argument<std::filesystem::path>(source, "the model", "a path or bytes");
  return without_gil([&] { return load(path, options); });
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def("format", &Model::format)
      .def("metadata", metadata)
      .def("signatures", signatures)
      .def("resolve_key", resolve_key, nb::arg().none())
      .def("operator_counts", &Model::operator_counts)
      .def("plan", plan, nb::arg().none(), nb::arg())
      .def("session", [](const Model& model) { return model.session(); });
  module.def("load", load_model, nb::arg().none(), "options"_a);
}

}  // namespace sanderling::python
