#include <sanderling/model.h>

#include "bindings.h"
#include "events.h"
#include "stopping.h"
#include "tensors.h"

namespace sanderling::python {
namespace {

using nb::literals::operator""_a;

std::filesystem::path to_path(nb::handle path) {
  return argument<std::filesystem::path>(path, "path", "a path");
}

Session make_session(const Model& model, const nb::kwargs& given) {
  const auto bytes = [&](const char* name) {
    return argument<std::int64_t>(given[name], name, "a whole number of bytes");
  };
  const auto period = [&](const char* name) { return to_period(given[name], name); };
  SessionOptions options = {
      .threads = argument<int>(given["threads"], "threads", "a number of threads"),
      .release_dynamic_tensors = argument<bool>(given["release_dynamic_tensors"],
                                                "release_dynamic_tensors", "True or False"),
      .large_tensor_threshold = bytes("large_tensor_threshold"),
      .memory_limit = bytes("memory_limit"),
      .allowed_folder = optional_path(given["allowed_folder"], "allowed_folder"),
      .graceful_shutdown_period = period("graceful_shutdown_period"),
      .extended_shutdown_period = period("extended_shutdown_period")};
  const nb::object log = given["log"];
  if (!log.is_none()) {
    options.log = [sink = share(log)](const LogEvent& event) {
      const WithGil gil;
      call_back(sink.get(), nb::make_tuple(event.name, printable(event.message)));
    };
  }
  return model.session(options);
}

/// Unless they are packed, gives None for inputs that need to be.
nb::object run(Session& session, nb::handle given, bool are_packed, nb::handle signature,
               nb::handle outputs, const nb::tuple& stopping, const nb::tuple& watching) {
  const std::optional<BorrowedInputs> inputs =
      are_packed ? BorrowedInputs(nb::cast<nb::dict>(given)) : BorrowedInputs::plain(given);
  if (!inputs) return nb::none();
  RunOptions options = to_run_options(stopping, outputs);
  options.signature = optional_text(signature, "signature");
  add_watching(options, watching);
  nb::dict results;
  for (const auto& [name, tensor] :
       without_gil([&] { return session.run(inputs->views(), options); })) {
    results[nb::cast(name)] = to_array(tensor);
  }
  return results;
}

void prewarm(Session& session, nb::handle shapes, nb::handle signature, const nb::tuple& stopping) {
  RunOptions options = to_run_options(stopping);
  options.signature = optional_text(signature, "signature");
  const auto sizes = to_shapes(shapes);
  without_gil([&] { session.prewarm(sizes, options); });
}

nb::list variables(Session& session) {
  return to_python(without_gil([&] { return session.variables(); }));
}

nb::tuple read_variable(Session& session, nb::handle name) {
  const std::string variable = to_name(name);
  return pack(without_gil([&] { return session.read_variable(variable); }));
}

void write_variable(Session& session, nb::handle name, nb::handle packed) {
  const std::string variable = to_name(name);
  const BorrowedTensor value(packed, "variable", variable);
  without_gil([&] { session.write_variable(variable, value.view()); });
}

void save_state(Session& session, nb::handle path) {
  const std::filesystem::path file = to_path(path);
  without_gil([&] { session.save_state(file); });
}

void restore_state(Session& session, nb::handle path) {
  const std::filesystem::path file = to_path(path);
  without_gil([&] { session.restore_state(file); });
}

nb::object memory_usage(const Session& session) {
  const MemoryUsage usage = session.memory_usage();
  return public_class("MemoryUsage")("total"_a = usage.total, "peak"_a = usage.peak,
                                     "arena"_a = usage.arena, "variables"_a = usage.variables);
}

}  // namespace

void bind_session(nb::module_& module) {
  nb::class_<CancelToken>(module, "CancelToken",
                          "Stops the runs that were given it. Once cancelled, it stays so.")
      .def(nb::init<>())
      .def("cancel", &CancelToken::cancel, "Cancels the token. Any thread may call this.")
      .def("cancelled", &CancelToken::cancelled, "Whether `cancel` has been called.");

  nb::class_<Session>(module, "Session")
      .def("run", run, nb::arg().none(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(),
           nb::arg())
      .def("prewarm", prewarm, nb::arg(), nb::arg().none(), nb::arg())
      .def("variables", variables)
      .def("read_variable", read_variable, nb::arg().none())
      .def("write_variable", write_variable, nb::arg().none(), nb::arg())
      .def("reset", &Session::reset)
      .def("save_state", save_state, nb::arg().none())
      .def("restore_state", restore_state, nb::arg().none())
      .def("trim", [](Session& session) { without_gil([&] { session.trim(); }); })
      .def("start_profiling", &Session::start_profiling)
      .def("stop_profiling", &Session::stop_profiling)
      .def("reset_profile", [](Session& session) { without_gil([&] { session.reset_profile(); }); })
      .def("memory_usage", memory_usage);
  module.def("make_session", make_session, nb::arg(), "options"_a);
}

}  // namespace sanderling::python
