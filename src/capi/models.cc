// Loading a model, and what it says about itself.
#include "capi/call.h"
#include "capi/handles.h"

using namespace sanderling;
using namespace sanderling::capi;

namespace {

const Model& model_of(const sl_model* model) { return given(model, "model").value; }

}  // namespace

sl_status sl_model_load(const char* path, const sl_load_options* options, sl_model** model) {
  return create(model, "model", [&] {
    return load(std::filesystem::path(given_text(path, "path")), value_of(options));
  });
}

sl_status sl_model_load_bytes(const void* data, int64_t size, const sl_load_options* options,
                              sl_model** model) {
  return create(model, "model", [&] {
    return load(given_array(static_cast<const std::byte*>(data), size, "data"), value_of(options));
  });
}

void sl_model_destroy(sl_model* model) { delete model; }

sl_status sl_model_signature_count(const sl_model* model, int64_t* count) {
  return guarded([&] { given(count, "count") = std::ssize(model_of(model).signatures()); });
}

sl_status sl_model_signature_at(const sl_model* model, int64_t index,
                                const sl_signature** signature) {
  return guarded([&] {
    given(signature, "signature") = handle_of(element_at(model_of(model).signatures(), index));
  });
}

sl_status sl_model_find_signature(const sl_model* model, const char* key,
                                  const sl_signature** signature) {
  return guarded([&] {
    given(signature, "signature") = handle_of(model_of(model).signature(key != nullptr ? key : ""));
  });
}

sl_status sl_model_label_count(const sl_model* model, int64_t* count) {
  return guarded([&] { given(count, "count") = std::ssize(model_of(model).metadata().labels); });
}

sl_status sl_model_label(const sl_model* model, int64_t index, const char** label) {
  return guarded([&] {
    given(label, "label") = element_at(model_of(model).metadata().labels, index).c_str();
  });
}

sl_status sl_model_notice_count(const sl_model* model, int64_t* count) {
  return guarded([&] { given(count, "count") = std::ssize(model_of(model).recipe().notices); });
}

sl_status sl_model_notice(const sl_model* model, int64_t index, const char** notice) {
  return guarded([&] {
    given(notice, "notice") = element_at(model_of(model).recipe().notices, index).c_str();
  });
}
