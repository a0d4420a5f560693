// Running and profiling.
#include <fmt/core.h>

#include <cstring>

#include "capi/call.h"
#include "capi/handles.h"

using namespace sanderling;
using namespace sanderling::capi;

struct sl_session {
  Session value;
};

namespace {

std::string report_of(const Profile& profile, sl_report report) {
  switch (report) {
    case SL_REPORT_TABLE: return to_table(profile);
    case SL_REPORT_JSON: return to_json(profile);
    case SL_REPORT_TRACE: return to_trace(profile);
    case SL_REPORT_HTML: return to_html(profile);
    default: refuse("report", fmt::format("is {}, which is no form of report", report));
  }
}

}  // namespace

sl_status sl_session_create(const sl_model* model, const sl_session_options* options,
                            sl_session** session) {
  return create(session, "session",
                [&] { return given(model, "model").value.session(value_of(options)); });
}

void sl_session_destroy(sl_session* session) { delete session; }

sl_status sl_session_run(sl_session* session, const char* key, const sl_tensors* inputs,
                         const sl_run_options* options, sl_tensors** outputs) {
  return create(outputs, "outputs", [&] {
    Inputs views;
    for (const auto& [name, tensor] : given(inputs, "inputs").entries) views[name] = tensor.value;
    RunOptions run_options = value_of(options);
    if (key != nullptr) run_options.signature = key;
    return list_of(given(session, "session").value.run(views, run_options));
  });
}

sl_status sl_session_reset(sl_session* session) {
  return guarded([&] { given(session, "session").value.reset(); });
}

sl_status sl_session_start_profiling(sl_session* session) {
  return guarded([&] { given(session, "session").value.start_profiling(); });
}

sl_status sl_session_stop_profiling(sl_session* session) {
  return guarded([&] { given(session, "session").value.stop_profiling(); });
}

sl_status sl_session_reset_profile(sl_session* session) {
  return guarded([&] { given(session, "session").value.reset_profile(); });
}

sl_status sl_session_profile(const sl_session* session, sl_report report, char** text) {
  return guarded([&] {
    given(text, "text") = nullptr;
    const std::string contents = report_of(given(session, "session").value.profile(), report);
    *text = new char[contents.size() + 1];
    std::memcpy(*text, contents.c_str(), contents.size() + 1);
  });
}

void sl_text_destroy(char* text) { delete[] text; }
