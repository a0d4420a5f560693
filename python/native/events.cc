#include "events.h"

#include <functional>

#include "tensors.h"

namespace sanderling::python {
namespace {

using nb::literals::operator""_a;

nb::object to_event(const StepEvent& event) {
  return public_class("StepEvent")(
      "step"_a = to_python(*event.step), "begin"_a = to_seconds(event.begin),
      "duration"_a = to_seconds(event.duration),
      "threads"_a = tuple_of(event.threads, [](const auto& span) { return to_python(span); }));
}

nb::object to_event(const RunEvent& event) {
  return public_class("RunEvent")("signature"_a = event.signature,
                                  "begin"_a = to_seconds(event.begin),
                                  "duration"_a = to_seconds(event.duration));
}

nb::object to_event(const TensorEvent& event) {
  return public_class("TensorEvent")(
      "name"_a = event.name, "tensor"_a = to_array(event.tensor),
      "quantization"_a = to_python(event.quantization), "source"_a = to_python(event.source),
      "recomputed"_a = event.recomputed, "occurrence"_a = event.occurrence);
}

/// Empty if the sink has no such method.
template <typename Event>
std::function<void(const Event&)> to_handler(nb::handle sink, const char* name) {
  const nb::object method = nb::getattr(sink, name, nb::none());
  if (method.is_none()) return nullptr;
  if (PyCallable_Check(method.ptr()) == 0) reject(method, name, "a function or None");
  return [function = share(method)](const Event& event) {
    const WithGil gil;
    call_back(function.get(), nb::make_tuple(to_event(event)));
  };
}

EventSink to_sink(nb::handle given) {
  if (given.is_none()) return {};
  EventSink sink = {to_handler<StepEvent>(given, "on_step"), to_handler<RunEvent>(given, "on_run"),
                    to_handler<TensorEvent>(given, "on_tensor")};
  if (!sink.on_step && !sink.on_run && !sink.on_tensor)
    reject(given, "sink", "None, or have a method on_step, on_run or on_tensor");
  return sink;
}

std::vector<std::string> to_patterns(nb::handle given) {
  if (given.is_none()) return {};
  if (nb::isinstance<nb::str>(given)) return {to_name(given)};
  return argument<std::vector<std::string>>(given, "capture", "a list of names or globs, or None");
}

}  // namespace

void add_watching(RunOptions& options, const nb::tuple& watching) {
  options.capture = to_patterns(watching[0]);
  options.capture_file = optional_path(watching[1], "capture_file");
  options.capture_limit =
      argument<std::int64_t>(watching[2], "capture_limit", "a whole number of bytes");
  options.check_finite = argument<bool>(watching[3], "check_finite", "True or False");
  options.profile = argument<bool>(watching[4], "profile", "True or False");
  options.sink = to_sink(watching[5]);
}

nb::object to_python(const SourceOperator& source) {
  if (source.name.empty() && source.path.empty()) return nb::none();
  return public_class("SourceOperator")(
      "name"_a = source.name, "type"_a = source.type, "path"_a = source.path,
      "debug_symbol"_a = source.debug_symbol, "module"_a = source.module,
      "debug_handles"_a = nb::tuple(nb::cast(source.debug_handles)));
}

nb::object to_python(const StepInfo& step) {
  const auto to_type = [](const TensorType& type) {
    return public_class("TensorType")(to_python(type.dtype), to_python(type.shape));
  };
  return public_class("StepInfo")(
      "kernel"_a = step.kernel, "reference"_a = step.reference,
      "sources"_a = tuple_of(step.sources, [](const auto& source) { return to_python(source); }),
      "device"_a = step.device, "supported_devices"_a = nb::tuple(nb::cast(step.supported_devices)),
      "inputs"_a = tuple_of(step.inputs, to_type), "outputs"_a = tuple_of(step.outputs, to_type),
      "flops"_a = step.flops, "bytes"_a = step.bytes, "reason"_a = step.reason);
}

nb::object to_python(const ThreadSpan& span) {
  return public_class("ThreadSpan")("thread"_a = span.thread, "begin"_a = to_seconds(span.begin),
                                    "duration"_a = to_seconds(span.duration));
}

}  // namespace sanderling::python
