#include <gmock/gmock.h>

#include <csignal>
#include <thread>

#include "base/stop.h"
#include "support/corpus.h"
#include "support/models.h"
#include "support/stateful_model.h"
#include "support/tensors.h"

namespace sanderling::test {
namespace {

using namespace std::chrono_literals;

const CancelToken* signalled_token = nullptr;

class Interruption : public testing::Test {
 protected:
  std::optional<ErrorCode> run_endlessly(const RunOptions& options) {
    return error_from([&] { runner.invoke({{"x0", floats({1})}, {"x1", number(0.5)}}, options); });
  }
  void TearDown() override {
    EXPECT_EQ(numbers(runner.invoke({{"x0", floats({1})}, {"x1", number(3)}})[0])[0], 11);
  }

  Runner runner = accumulator(1).session().runner("add");
};

TEST_F(Interruption, ASignalHandlerMayCancel) {
  const CancelToken token;
  signalled_token = &token;
  const auto previous = std::signal(SIGUSR1, [](int) { signalled_token->cancel(); });
  const std::jthread sender([target = pthread_self()] {
    std::this_thread::sleep_for(5ms);
    pthread_kill(target, SIGUSR1);
  });
  EXPECT_EQ(run_endlessly({.cancel = token}), ErrorCode::kCancelled);
  static_cast<void>(std::signal(SIGUSR1, previous));
}

TEST_F(Interruption, ShouldAbortIsAskedFirstAndThenOnceInEachPeriod) {
  for (const std::chrono::milliseconds period : {3ms, 50ms}) {
    std::vector<Clock::time_point> times;
    const auto should_abort = [&] {
      times.push_back(Clock::now());
      return times.size() == 3;
    };
    EXPECT_EQ(run_endlessly({.should_abort = should_abort, .polling_period = period}),
              ErrorCode::kCancelled);
    ASSERT_EQ(times.size(), 3);
    EXPECT_GE(std::min(times[1] - times[0], times[2] - times[1]), period);
  }
  EXPECT_EQ(run_endlessly({.should_abort = [] { return true; }, .polling_period = 1h}),
            ErrorCode::kCancelled);
  EXPECT_EQ(run_endlessly({.should_abort = [] { return true; }, .polling_period = -1s}),
            ErrorCode::kInvalidArgument);
}

TEST_F(Interruption, WhatShouldAbortThrowsPassesOnFromInsideAKernel) {
  Session session = model_of(small_network()).session();
  const Tensor x = Random(0).tensor(DType::kFloat32, {1, 40, 40, 8});
  const Tensor expected = session.run({{"x0", x}})[0];
  for (int checks = 0;; ++checks) {
    const auto should_abort = [left = checks, caller = std::this_thread::get_id()]() mutable {
      EXPECT_EQ(std::this_thread::get_id(), caller);
      return left-- == 0 ? throw std::range_error("enough") : false;
    };
    try {
      const RunOptions options = {.should_abort = should_abort, .polling_period = 0s};
      EXPECT_TRUE(close(session.run({{"x0", x}}, options)[0], expected));
      EXPECT_GT(checks, 3);
      return;
    } catch (const std::range_error& error) {
      EXPECT_STREQ(error.what(), "enough");
    }
  }
}

TEST(EightSessions, CancelledAtRandomMomentsApplyWholeStepsOrNone) {
  constexpr std::int64_t kSize = 50'000;
  const Model model = accumulator(kSize);
  const Tensor ones = floats(std::vector<float>(kSize, 1));
  const auto work = [&](int seed) {
    Session session = model.session();
    Random random(seed);
    double expected = 10;
    for (int round = 0; round < 5; ++round) {
      const CancelToken token;
      const std::jthread canceller([token, delay = random.between(0, 500)] {
        std::this_thread::sleep_for(std::chrono::microseconds(delay));
        token.cancel();
      });
      const auto step_until_cancelled = [&] {
        for (;; ++expected) {
          session.run({{"x0", ones}, {"x1", number(3)}}, {.signature = "add", .cancel = token});
        }
      };
      ASSERT_EQ(error_from(step_until_cancelled), ErrorCode::kCancelled);
      ASSERT_EQ(std::ranges::count(numbers(session.read_variable("total")), expected), kSize);
    }
  };
  std::vector<std::jthread> threads;
  for (int seed = 0; seed < 8; ++seed) threads.emplace_back(work, seed);
}

using RealModels = WithCorpus;

TEST_F(RealModels, LoadingStopsAtAnyCheck) {
  for (const char* name : {"tflite/wake_word_okay_nabu_int8.tflite", "onnx/yunet_n_dynamic.onnx"}) {
    const auto load_with = [&](const LoadOptions& options) {
      return error_from([&] { load(corpus / name, options); });
    };
    const CancelToken token;
    token.cancel();
    EXPECT_EQ(load_with({.cancel = token}), ErrorCode::kCancelled);
    EXPECT_EQ(load_with({.timeout = 0s}), ErrorCode::kDeadlineExceeded);
    int total = 0;
    ASSERT_EQ(load_with({.should_abort = [&] { return ++total < 0; }, .polling_period = 0s}),
              std::nullopt);
    ASSERT_GT(total, 100);
    for (int checks = total - 1; checks > 0; checks = checks * 2 / 3) {
      const auto should_abort = [left = checks]() mutable { return left-- == 0; };
      EXPECT_EQ(load_with({.should_abort = should_abort, .polling_period = 0s}),
                ErrorCode::kCancelled);
    }
  }
}

TEST_F(RealModels, EightSessionsCompileFreeResizesAtOnce) {
  const Model model = load(corpus / "tflite/reverse_signature_model.tflite");
  const auto work = [&](std::int64_t size) {
    Runner runner = model.session().runner();
    for (const Shape& shape : {Shape{size}, Shape{2, size}, Shape{size, 1, 2}}) {
      for (const std::string& name : runner.input_names()) {
        runner.resize(name, shape, ResizeMode::kFree);
        std::ranges::fill(runner.input_buffer(name).mutable_values<float>(), 2);
      }
      const Tensor fours = make_tensor(std::vector<float>(element_count(shape), 4), shape);
      for (const NamedTensor& sum_or_product : runner.invoke()) {
        EXPECT_TRUE(close(sum_or_product.tensor, fours));
      }
    }
  };
  std::vector<std::jthread> threads;
  for (int size = 1; size <= 8; ++size) threads.emplace_back(work, size);
}

}  // namespace
}  // namespace sanderling::test
