#include <gmock/gmock.h>

#include <thread>

#include "capi/fixture.h"
#include "capi/handles.h"
#include "support/stateful_model.h"

namespace sanderling::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST_F(CApi, RunsAModelWhoseHandlesGoInAnyOrder) {
  OwnedModel model;
  OwnedSession session;
  OwnedTensors inputs, outputs;
  {
    const std::string bytes = onnx_model("Neg");
    ok(sl_model_load_bytes(bytes.data(), std::ssize(bytes), nullptr, model.out()));
  }
  ok(sl_session_create(model, nullptr, session.out()));
  model.out();
  ok(sl_tensors_create(inputs.out()));
  EXPECT_TRUE(fails(sl_session_run(session, nullptr, inputs, nullptr, outputs.out()),
                    SL_MISSING_INPUT, "'x'"));
  set_floats(inputs, "x", {1, -2}, {2});
  EXPECT_TRUE(fails(sl_session_run(session, "train", inputs, nullptr, outputs.out()),
                    SL_UNKNOWN_SIGNATURE, "train"));
  ok(sl_session_run(session, nullptr, inputs, nullptr, outputs.out()));
  session.out();
  inputs.out();
  EXPECT_THAT(floats_in(outputs, "y"), ElementsAre(-1, 2));
}

TEST_F(CApi, LoadOptionsReachTheLoader) {
  OwnedLoadOptions options;
  OwnedModel model;
  OwnedToken token;
  ok(sl_cancel_token_create(token.out()));
  ok(sl_cancel_token_cancel(token));
  const auto load_with = [&](auto set, auto... values) {
    ok(sl_load_options_create(options.out()));
    ok(set(options, values...));
    return sl_model_load(path("negate.onnx").c_str(), options, model.out());
  };
  EXPECT_TRUE(fails(load_with(sl_load_options_set_threads, -1), SL_INVALID_ARGUMENT, "threads"));
  EXPECT_TRUE(
      fails(load_with(sl_load_options_set_precision, "f7"), SL_INVALID_ARGUMENT, "precision 'f7'"));
  EXPECT_TRUE(fails(load_with(sl_load_options_set_device, "abacus"), SL_INVALID_ARGUMENT,
                    "device 'abacus'"));
  EXPECT_TRUE(fails(load_with(sl_load_options_set_timeout, 0), SL_DEADLINE_EXCEEDED, "loading"));
  EXPECT_TRUE(
      fails(load_with(sl_load_options_set_cancel_token, static_cast<sl_cancel_token*>(token)),
            SL_CANCELLED, "loading"));
  ok(load_with(sl_load_options_set_cache_folder, path("cache").c_str()));
  EXPECT_TRUE(std::filesystem::is_directory(folder / "cache"));
  EXPECT_TRUE(
      fails(sl_model_load_bytes("text", 4, nullptr, model.out()), SL_INVALID_MODEL, "not a"));
}

TEST_F(CApi, DescribesSignatures) {
  const sl_model model = {accumulator(3)};
  int64_t count = 0;
  const sl_signature* signature = nullptr;
  const char* text = nullptr;
  ok(sl_model_signature_count(&model, &count));
  EXPECT_EQ(count, 4);
  ok(sl_model_signature_at(&model, 1, &signature));
  ok(sl_signature_key(signature, &text));
  EXPECT_STREQ(text, "last");
  ok(sl_signature_input_count(signature, &count));
  EXPECT_EQ(count, 0);
  ok(sl_signature_output_count(signature, &count));
  EXPECT_EQ(count, 1);

  const sl_tensor_info* info = nullptr;
  sl_dtype dtype = 0;
  ok(sl_model_find_signature(&model, "save", &signature));
  ok(sl_signature_input(signature, 0, &info));
  ok(sl_tensor_info_name(info, &text));
  ok(sl_tensor_info_dtype(info, &dtype));
  EXPECT_STREQ(text, "x0");
  EXPECT_EQ(dtype, SL_STRING);
  EXPECT_TRUE(fails(sl_signature_output(signature, 0, &info), SL_INVALID_ARGUMENT, "count is 0"));
}

TEST_F(CApi, DescribesShapesAndQuantization) {
  const Signature signature = {
      "",
      {{"x", DType::kInt8, {-1, 8}, Quantization{{0.5, 2}, {3, -4}, 1, 4}}},
      {{.name = "y", .has_rank = false}}};
  const sl_tensor_info* info = nullptr;
  const int64_t* shape = nullptr;
  const float* scales = nullptr;
  const int32_t* zeros = nullptr;
  int32_t rank = 0, axis = 0;
  int64_t count = 0, block_size = 0;
  ok(sl_signature_input(capi::handle_of(signature), 0, &info));
  ok(sl_tensor_info_shape(info, &shape, &rank));
  ok(sl_tensor_info_quantization(info, &scales, &zeros, &count, &axis, &block_size));
  EXPECT_THAT(std::vector(shape, shape + rank), ElementsAre(-1, 8));
  EXPECT_THAT(std::vector(scales, scales + count), ElementsAre(0.5, 2));
  EXPECT_THAT(std::vector(zeros, zeros + count), ElementsAre(3, -4));
  EXPECT_EQ(axis, 1);
  EXPECT_EQ(block_size, 4);

  ok(sl_signature_output(capi::handle_of(signature), 0, &info));
  ok(sl_tensor_info_shape(info, &shape, &rank));
  ok(sl_tensor_info_quantization(info, &scales, &zeros, &count, &axis, &block_size));
  EXPECT_EQ(rank, -1);
  EXPECT_EQ(count, 0);
}

TEST_F(CApi, StopsARunAndKeepsItsVariables) {
  const sl_model model = {accumulator(1)};
  OwnedSession session;
  OwnedTensors inputs, outputs;
  OwnedRunOptions options;
  OwnedToken token;
  ok(sl_session_create(&model, nullptr, session.out()));
  ok(sl_tensors_create(inputs.out()));
  ok(sl_run_options_create(options.out()));
  ok(sl_cancel_token_create(token.out()));
  const auto add_one = [&](float turns) {
    set_floats(inputs, "x0", {1}, {1});
    set_floats(inputs, "x1", {turns}, {});
    return sl_session_run(session, "add", inputs, options, outputs.out());
  };
  constexpr float kEndless = 0.5;

  EXPECT_TRUE(fails(sl_run_options_set_timeout(options, -2), SL_INVALID_ARGUMENT, "is -2"));
  ok(sl_run_options_set_timeout(options, 1'000'000));
  EXPECT_EQ(add_one(kEndless), SL_DEADLINE_EXCEEDED);

  ok(sl_run_options_set_timeout(options, SL_NO_TIMEOUT));
  ok(sl_run_options_set_cancel_token(options, token));
  std::thread other([&] { ok(sl_cancel_token_cancel(token)); });
  EXPECT_EQ(add_one(kEndless), SL_CANCELLED);
  other.join();

  ok(sl_run_options_set_cancel_token(options, nullptr));
  ok(sl_run_options_set_timeout(options, INT64_MAX));
  ok(add_one(1));
  ok(add_one(1));
  EXPECT_THAT(floats_in(outputs, "y0"), ElementsAre(12));
  ok(sl_session_reset(session));
  ok(add_one(1));
  EXPECT_THAT(floats_in(outputs, "y0"), ElementsAre(11));
}

TEST_F(CApi, SessionOptionsReachTheSession) {
  const sl_model model = {accumulator(1000)};
  OwnedSessionOptions options;
  OwnedSession session;
  OwnedTensors inputs, outputs;
  ok(sl_session_options_create(options.out()));
  ok(sl_session_options_set_threads(options, -1));
  EXPECT_TRUE(
      fails(sl_session_create(&model, options, session.out()), SL_INVALID_ARGUMENT, "threads"));
  ok(sl_session_options_set_threads(options, 1));
  ok(sl_session_options_set_allowed_folder(options, "no such folder"));
  EXPECT_TRUE(
      fails(sl_session_create(&model, options, session.out()), SL_FILE_ACCESS, "no such folder"));
  ok(sl_session_options_set_allowed_folder(options, ""));
  ok(sl_session_options_set_memory_limit(options, 100));
  ok(sl_session_create(&model, options, session.out()));
  ok(sl_tensors_create(inputs.out()));
  set_floats(inputs, "x0", std::vector<float>(1000), {1000});
  set_floats(inputs, "x1", {1}, {});
  EXPECT_EQ(sl_session_run(session, "add", inputs, nullptr, outputs.out()), SL_MEMORY_LIMIT);
}

TEST_F(CApi, ProfilesTheRunsBetweenStartAndStop) {
  OwnedModel model;
  OwnedSession session;
  OwnedTensors inputs, outputs;
  OwnedText text;
  ok(sl_model_load(path("negate.onnx").c_str(), nullptr, model.out()));
  ok(sl_session_create(model, nullptr, session.out()));
  ok(sl_tensors_create(inputs.out()));
  set_floats(inputs, "x", {1}, {1});
  for (int run = 0; run < 4; ++run) {
    if (run == 1) ok(sl_session_start_profiling(session));
    if (run == 3) ok(sl_session_stop_profiling(session));
    ok(sl_session_run(session, nullptr, inputs, nullptr, outputs.out()));
  }
  const auto report = [&](sl_report form) {
    ok(sl_session_profile(session, form, text.out()));
    return std::string(text);
  };
  EXPECT_THAT(report(SL_REPORT_JSON), testing::ContainsRegex("\"runs\": ?2,"));
  EXPECT_THAT(report(SL_REPORT_TABLE), HasSubstr("2 runs"));
  EXPECT_THAT(report(SL_REPORT_TRACE), HasSubstr("traceEvents"));
  EXPECT_THAT(report(SL_REPORT_HTML), HasSubstr("<html"));
  ok(sl_session_reset_profile(session));
  EXPECT_THAT(report(SL_REPORT_JSON), testing::ContainsRegex("\"runs\": ?0,"));
  EXPECT_TRUE(fails(sl_session_profile(session, 0, text.out()), SL_INVALID_ARGUMENT, "'report'"));
}

TEST_F(CApi, StreamsOneBorrowedBufferThroughAPipeline) {
  OwnedPipeline pipeline;
  OwnedTensor tensor;
  OwnedTensors inputs, outputs;
  const int64_t one = 1;
  float value = 0;
  ok(sl_pipeline_load(path("pipeline.json").c_str(), nullptr, pipeline.out()));
  ok(sl_tensor_borrow(SL_FLOAT32, &one, 1, &value, 4, tensor.out()));
  ok(sl_tensors_create(inputs.out()));
  ok(sl_tensors_set(inputs, "numbers", tensor));
  std::vector<OwnedFuture> futures(20);
  for (int item = 0; item < 20; ++item) {
    value = static_cast<float>(item - 10);
    ok(sl_pipeline_submit(pipeline, inputs, nullptr, futures[item].out()));
  }
  for (const OwnedFuture& future : futures) {
    int32_t ready = 0;
    ok(sl_future_wait(future, SL_NO_TIMEOUT, &ready));
    EXPECT_EQ(ready, 1);
  }
  pipeline.out();
  for (int item = 0; item < 20; ++item) {
    ok(sl_future_cancel(futures[item]));
    ok(sl_future_get(futures[item], outputs.out()));
    EXPECT_THAT(floats_in(outputs, "result"), ElementsAre(std::max(10 - item, 0)));
  }
}

TEST_F(CApi, DescribesAPipelineAndRefusesWhatDoesNotSuitIt) {
  OwnedPipeline pipeline;
  OwnedTensors inputs;
  OwnedFuture future;
  OwnedRunOptions options;
  OwnedToken token;
  EXPECT_TRUE(fails(sl_pipeline_load(path("absent.json").c_str(), nullptr, pipeline.out()),
                    SL_FILE_ACCESS, "absent.json"));
  ok(sl_pipeline_load(path("pipeline.json").c_str(), nullptr, pipeline.out()));
  const sl_signature* signature = nullptr;
  const sl_tensor_info* info = nullptr;
  const char* name = nullptr;
  ok(sl_pipeline_signature(pipeline, &signature));
  ok(sl_signature_input(signature, 0, &info));
  ok(sl_tensor_info_name(info, &name));
  EXPECT_STREQ(name, "numbers");
  ok(sl_signature_output(signature, 0, &info));
  ok(sl_tensor_info_name(info, &name));
  EXPECT_STREQ(name, "result");

  ok(sl_tensors_create(inputs.out()));
  EXPECT_TRUE(fails(sl_pipeline_submit(pipeline, inputs, nullptr, future.out()), SL_MISSING_INPUT,
                    "numbers"));
  set_floats(inputs, "numbers", {1}, {1});
  ok(sl_run_options_create(options.out()));
  ok(sl_cancel_token_create(token.out()));
  ok(sl_cancel_token_cancel(token));
  ok(sl_run_options_set_cancel_token(options, token));
  ok(sl_pipeline_submit(pipeline, inputs, options, future.out()));
  OwnedTensors outputs;
  EXPECT_EQ(sl_future_get(future, outputs.out()), SL_CANCELLED);
}

}  // namespace
}  // namespace sanderling::test
