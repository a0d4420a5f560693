#include <set>
#include <thread>
#include <tuple>

#include "capi/fixture.h"

namespace sanderling::test {
namespace {

/// Calls the function with each pointer NULL in turn, but for those at the `optional` places.
template <typename... Parameters>
void expect_nulls_refused(sl_status (*function)(Parameters...),
                          const std::set<std::size_t>& optional,
                          std::type_identity_t<Parameters>... arguments) {
  for (std::size_t place = 0; place < sizeof...(Parameters); ++place) {
    std::tuple changed(arguments...);
    std::size_t index = 0;
    bool has_null = false;
    const auto clear = [&]<typename T>(T& argument) {
      if (index++ != place || !std::is_pointer_v<T>) return;
      argument = T();
      has_null = true;
    };
    std::apply([&](auto&... each) { (clear(each), ...); }, changed);
    if (!has_null || optional.contains(place)) continue;
    EXPECT_TRUE(fails(std::apply(function, changed), SL_INVALID_ARGUMENT, "is NULL"))
        << "argument " << place << " of " << testing::internal::GetTypeName<decltype(function)>();
  }
}

TEST_F(CApi, RefusesEachNullAboutTensors) {
  const int64_t one = 1;
  const float value = 0;
  const char* text = "a";
  OwnedTensor tensor, strings, other;
  OwnedTensors list;
  ok(sl_tensor_create(SL_FLOAT32, &one, 1, &value, 4, tensor.out()));
  ok(sl_tensor_create_strings(&one, 1, &text, nullptr, 1, strings.out()));
  ok(sl_tensors_create(list.out()));
  ok(sl_tensors_set(list, "x", tensor));

  int32_t small = 0;
  int64_t large = 0;
  const int64_t* shape = nullptr;
  const void* data = nullptr;
  const sl_tensor* found = nullptr;
  expect_nulls_refused(sl_tensor_create, {}, SL_FLOAT32, &one, 1, &value, 4, other.out());
  expect_nulls_refused(sl_tensor_borrow, {}, SL_FLOAT32, &one, 1, &value, 4, other.out());
  expect_nulls_refused(sl_tensor_create_strings, {3}, &one, 1, &text, &one, 1, other.out());
  expect_nulls_refused(sl_tensor_dtype, {}, tensor, &small);
  expect_nulls_refused(sl_tensor_shape, {}, tensor, &shape, &small);
  expect_nulls_refused(sl_tensor_data, {}, tensor, SL_FLOAT32, &data, &large);
  expect_nulls_refused(sl_tensor_string, {}, strings, 0, &text, &large);
  expect_nulls_refused(sl_tensors_set, {}, list, "x", tensor);
  expect_nulls_refused(sl_tensors_count, {}, list, &large);
  expect_nulls_refused(sl_tensors_at, {}, list, 0, &text, &found);
  expect_nulls_refused(sl_tensors_find, {}, list, "x", &found);
  // A failure writes no result.
  EXPECT_EQ(shape, nullptr);
  EXPECT_EQ(data, nullptr);
  EXPECT_EQ(large, 0);
}

TEST_F(CApi, RefusesEachNullAboutModels) {
  const std::string file = path("negate.onnx");
  OwnedLoadOptions options;
  OwnedModel model, other;
  const sl_signature* signature = nullptr;
  const sl_tensor_info* info = nullptr;
  ok(sl_load_options_create(options.out()));
  ok(sl_model_load(file.c_str(), nullptr, model.out()));
  ok(sl_model_signature_at(model, 0, &signature));
  ok(sl_signature_input(signature, 0, &info));

  int32_t small = 0;
  int64_t large = 0;
  const char* text = nullptr;
  const int64_t* shape = nullptr;
  const float* scales = nullptr;
  const int32_t* zeros = nullptr;
  for (const auto set : {sl_load_options_set_precision, sl_load_options_set_device,
                         sl_load_options_set_cache_folder}) {
    expect_nulls_refused(set, {}, options, "text");
  }
  expect_nulls_refused(sl_model_load, {1}, file.c_str(), options, other.out());
  expect_nulls_refused(sl_model_load_bytes, {2}, "x", 1, options, other.out());
  for (const auto count : {sl_model_signature_count, sl_model_label_count, sl_model_notice_count}) {
    expect_nulls_refused(count, {}, model, &large);
  }
  expect_nulls_refused(sl_model_signature_at, {}, model, 0, &signature);
  expect_nulls_refused(sl_model_find_signature, {1}, model, "", &signature);
  expect_nulls_refused(sl_signature_key, {}, signature, &text);
  expect_nulls_refused(sl_signature_input_count, {}, signature, &large);
  expect_nulls_refused(sl_signature_output_count, {}, signature, &large);
  expect_nulls_refused(sl_signature_input, {}, signature, 0, &info);
  expect_nulls_refused(sl_signature_output, {}, signature, 0, &info);
  expect_nulls_refused(sl_tensor_info_name, {}, info, &text);
  expect_nulls_refused(sl_tensor_info_dtype, {}, info, &small);
  expect_nulls_refused(sl_tensor_info_shape, {}, info, &shape, &small);
  expect_nulls_refused(sl_tensor_info_quantization, {}, info, &scales, &zeros, &large, &small,
                       &large);
}

TEST_F(CApi, RefusesEachNullAboutRunning) {
  const std::string file = path("pipeline.json");
  OwnedModel model;
  OwnedSession session, other_session;
  OwnedPipeline pipeline, other_pipeline;
  OwnedFuture future, other_future;
  OwnedTensors inputs, outputs;
  OwnedText text;
  ok(sl_model_load(path("negate.onnx").c_str(), nullptr, model.out()));
  ok(sl_session_create(model, nullptr, session.out()));
  ok(sl_pipeline_load(file.c_str(), nullptr, pipeline.out()));
  ok(sl_tensors_create(inputs.out()));
  set_floats(inputs, "numbers", {1}, {1});
  ok(sl_pipeline_submit(pipeline, inputs, nullptr, future.out()));

  int32_t ready = 0;
  const sl_signature* signature = nullptr;
  expect_nulls_refused(sl_session_create, {1}, model, nullptr, other_session.out());
  expect_nulls_refused(sl_session_run, {1, 3}, session, "", inputs, nullptr, outputs.out());
  expect_nulls_refused(sl_session_profile, {}, session, SL_REPORT_JSON, text.out());
  expect_nulls_refused(sl_pipeline_load, {1}, file.c_str(), nullptr, other_pipeline.out());
  expect_nulls_refused(sl_pipeline_signature, {}, pipeline, &signature);
  expect_nulls_refused(sl_pipeline_submit, {2}, pipeline, inputs, nullptr, other_future.out());
  expect_nulls_refused(sl_future_wait, {}, future, 0, &ready);
  expect_nulls_refused(sl_future_get, {}, future, outputs.out());
}

TEST_F(CApi, KeepsTheLastErrorForEachThread) {
  EXPECT_TRUE(fails(sl_session_reset(nullptr), SL_INVALID_ARGUMENT, "'session' is NULL"));
  std::thread([] {
    EXPECT_STREQ(sl_last_error(), "");
    EXPECT_TRUE(fails(sl_future_cancel(nullptr), SL_INVALID_ARGUMENT, "'future' is NULL"));
  }).join();
  OwnedTensors list;
  ok(sl_tensors_create(list.out()));
  EXPECT_STREQ(sl_last_error(), "'session' is NULL");
}

TEST_F(CApi, GivesNullInPlaceOfAHandleThatItCannotMake) {
  OwnedModel model;
  ok(sl_model_load(path("negate.onnx").c_str(), nullptr, model.out()));
  sl_model* place = model;
  EXPECT_TRUE(fails(sl_model_load(path("absent.onnx").c_str(), nullptr, &place), SL_FILE_ACCESS,
                    "absent.onnx"));
  EXPECT_EQ(place, nullptr);
}

}  // namespace
}  // namespace sanderling::test
