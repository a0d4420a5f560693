#include <sanderling/profile.h>

#include "bindings.h"
#include "events.h"
#include "reports.h"
#include "tensors.h"

namespace sanderling::python {
namespace {

using nb::literals::operator""_a;

nb::object to_timing(const Timing& timing) {
  return public_class("Timing")("median_ms"_a = timing.median_ms, "mean_ms"_a = timing.mean_ms,
                                "min_ms"_a = timing.min_ms, "p10_ms"_a = timing.p10_ms,
                                "p90_ms"_a = timing.p90_ms, "max_ms"_a = timing.max_ms);
}

nb::object to_total(const ProfileTotal& total) {
  return public_class("ProfileTotal")("name"_a = total.name, "steps"_a = total.steps,
                                      "mean_ms"_a = total.mean_ms, "share"_a = total.share);
}

nb::tuple steps(const Profile& profile) {
  return tuple_of(profile.steps, [](const StepProfile& step) {
    return public_class("StepProfile")("info"_a = to_python(step.info), "count"_a = step.count,
                                       "timing"_a = to_timing(step.timing), "share"_a = step.share,
                                       "estimated_share"_a = step.estimated_share,
                                       "gflops"_a = step.gflops);
  });
}

nb::tuple timeline(const Profile& profile) {
  return tuple_of(profile.timeline, [](const TimelineEntry& entry) {
    return public_class("TimelineEntry")("step"_a = entry.step, "run"_a = entry.run,
                                         "span"_a = to_python(entry.span));
  });
}

nb::object read_profile(const Session& session) {
  const nb::object native = nb::cast(without_gil([&] { return session.profile(); }));
  const auto& profile = nb::cast<const Profile&>(native);
  return public_class("Profile")(
      "model"_a = profile.model, "instruction_set"_a = profile.instruction_set,
      "threads"_a = profile.threads, "runs"_a = profile.runs, "total"_a = to_timing(profile.total),
      "by_type"_a = tuple_of(profile.by_type, to_total),
      "by_module"_a = tuple_of(profile.by_module, to_total), "_native"_a = native);
}

}  // namespace

void bind_profile(nb::module_& module) {
  bind_reports<Profile>(module, "Profile")
      .def("to_trace",
           [](const Profile& profile) { return without_gil([&] { return to_trace(profile); }); })
      .def("steps", steps)
      .def("timeline", timeline);
  module.def("read_profile", read_profile);
}

}  // namespace sanderling::python
