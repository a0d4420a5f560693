/// Handles that destroy themselves, and a small model in files.
#pragma once

#include <gtest/gtest.h>
#include <sanderling/sanderling.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

namespace sanderling::test {

template <typename Handle, void (*destroy)(Handle*)>
class Owned {
 public:
  Owned() = default;
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  ~Owned() { destroy(handle_); }

  operator Handle*() const { return handle_; }
  /// Destroys the handle, and gives the place for another.
  Handle** out() {
    destroy(std::exchange(handle_, nullptr));
    return &handle_;
  }

 private:
  Handle* handle_ = nullptr;
};

using OwnedFuture = Owned<sl_future, sl_future_destroy>;
using OwnedLoadOptions = Owned<sl_load_options, sl_load_options_destroy>;
using OwnedModel = Owned<sl_model, sl_model_destroy>;
using OwnedPipeline = Owned<sl_pipeline, sl_pipeline_destroy>;
using OwnedRunOptions = Owned<sl_run_options, sl_run_options_destroy>;
using OwnedSession = Owned<sl_session, sl_session_destroy>;
using OwnedSessionOptions = Owned<sl_session_options, sl_session_options_destroy>;
using OwnedTensor = Owned<sl_tensor, sl_tensor_destroy>;
using OwnedTensors = Owned<sl_tensors, sl_tensors_destroy>;
using OwnedText = Owned<char, sl_text_destroy>;
using OwnedToken = Owned<sl_cancel_token, sl_cancel_token_destroy>;

/// Fails the test unless the status is SL_OK.
void ok(sl_status status);
/// Whether the status is `expected`, and the last error holds `words`.
testing::AssertionResult fails(sl_status status, sl_status expected, const std::string& words);

/// Puts a copy in the list.
void set_floats(sl_tensors* list, const char* name, const std::vector<float>& values,
                const std::vector<int64_t>& shape);
std::vector<float> floats_in(const sl_tensors* list, const char* name);

/// An ONNX model of one operator, from "x" to "y", both float32[?].
std::string onnx_model(const std::string& type);

/// Has "negate.onnx", and "pipeline.json", which gives relu(-x) of "numbers" as "result".
class CApi : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string path(const char* name) const { return folder / name; }

  std::filesystem::path folder;
};

}  // namespace sanderling::test
