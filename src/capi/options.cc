// Options, and the tokens that they carry.
#include "capi/call.h"
#include "capi/handles.h"

using namespace sanderling;
using namespace sanderling::capi;

namespace {

std::optional<CancelToken> token_of(const sl_cancel_token* token) {
  if (token == nullptr) return std::nullopt;
  return token->value;
}

std::vector<float> channels_of(const float* values) {
  if (values == nullptr) return {};
  return {values[0], values[1], values[2]};
}

}  // namespace

sl_status sl_cancel_token_create(sl_cancel_token** token) {
  return create(token, "token", [] { return CancelToken(); });
}

void sl_cancel_token_destroy(sl_cancel_token* token) { delete token; }

sl_status sl_cancel_token_cancel(const sl_cancel_token* token) {
  return guarded([&] { given(token, "token").value.cancel(); });
}

sl_status sl_run_options_create(sl_run_options** options) {
  return create(options, "options", [] { return sl_run_options(); });
}

void sl_run_options_destroy(sl_run_options* options) { delete options; }

sl_status sl_run_options_set_timeout(sl_run_options* options, int64_t nanoseconds) {
  return guarded([&] { given(options, "options").value.timeout = timeout_of(nanoseconds); });
}

sl_status sl_run_options_set_cancel_token(sl_run_options* options, const sl_cancel_token* token) {
  return guarded([&] { given(options, "options").value.cancel = token_of(token); });
}

sl_status sl_load_options_create(sl_load_options** options) {
  return create(options, "options", [] { return sl_load_options(); });
}

void sl_load_options_destroy(sl_load_options* options) { delete options; }

sl_status sl_load_options_set_threads(sl_load_options* options, int32_t threads) {
  return guarded([&] { given(options, "options").value.threads = threads; });
}

sl_status sl_load_options_set_precision(sl_load_options* options, const char* precision) {
  return guarded(
      [&] { given(options, "options").value.precision = given_text(precision, "precision"); });
}

sl_status sl_load_options_set_device(sl_load_options* options, const char* device) {
  return guarded([&] { given(options, "options").value.device = given_text(device, "device"); });
}

sl_status sl_load_options_set_cache_folder(sl_load_options* options, const char* folder) {
  return guarded(
      [&] { given(options, "options").value.cache_folder = given_text(folder, "folder"); });
}

sl_status sl_load_options_set_timeout(sl_load_options* options, int64_t nanoseconds) {
  return guarded([&] { given(options, "options").value.timeout = timeout_of(nanoseconds); });
}

sl_status sl_load_options_set_cancel_token(sl_load_options* options, const sl_cancel_token* token) {
  return guarded([&] { given(options, "options").value.cancel = token_of(token); });
}

sl_status sl_load_options_set_pixel_input(sl_load_options* options, const char* resize,
                                          const float* mean, const float* deviation) {
  return guarded([&] {
    given(options, "options").value.preprocess =
        Preprocess{.mean = channels_of(mean),
                   .std = channels_of(deviation),
                   .resize = resize != nullptr ? resize : ""};
  });
}

sl_status sl_load_options_set_top_classes(sl_load_options* options, int32_t top) {
  return guarded([&] { given(options, "options").value.postprocess = Postprocess{.top = top}; });
}

sl_status sl_session_options_create(sl_session_options** options) {
  return create(options, "options", [] { return sl_session_options(); });
}

void sl_session_options_destroy(sl_session_options* options) { delete options; }

sl_status sl_session_options_set_threads(sl_session_options* options, int32_t threads) {
  return guarded([&] { given(options, "options").value.threads = threads; });
}

sl_status sl_session_options_set_memory_limit(sl_session_options* options, int64_t bytes) {
  return guarded([&] { given(options, "options").value.memory_limit = bytes; });
}

sl_status sl_session_options_set_allowed_folder(sl_session_options* options, const char* folder) {
  return guarded(
      [&] { given(options, "options").value.allowed_folder = given_text(folder, "folder"); });
}
