#include <gtest/gtest.h>

#include <thread>

#include "support/models.h"
#include "support/tensors.h"

namespace sanderling::test {
namespace {

class SharedModel : public testing::Test {
 protected:
  Model model = model_of(small_network());
  Tensor x = Random(0).tensor(DType::kFloat32, {1, 40, 40, 8});
  Tensor serial = model_of(small_network(), {.threads = 1}).session().run({{"x0", x}})[0];
};

TEST_F(SharedModel, EightSessionsAtOnceGiveTheSerialResult) {
  std::array<std::jthread, 8> threads;
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      Session session = model.session();
      for (int run = 0; run < 5; ++run) EXPECT_TRUE(close(session.run({{"x0", x}})[0], serial));
    });
  }
}

TEST_F(SharedModel, CancellingAtRandomMomentsLeavesTheSessionWhole) {
  Session session = model.session();
  Random random(0);
  for (int round = 0; round < 30; ++round) {
    const CancelToken token;
    const std::jthread canceller([token, delay = random.between(0, 500)] {
      std::this_thread::sleep_for(std::chrono::microseconds(delay));
      token.cancel();
    });
    const auto run_until_cancelled = [&] {
      while (close(session.run({{"x0", x}}, {.cancel = token})[0], serial)) {
      }
    };
    ASSERT_EQ(error_from(run_until_cancelled), ErrorCode::kCancelled);
    ASSERT_TRUE(close(session.run({{"x0", x}})[0], serial));
  }
}

TEST_F(SharedModel, EightRunnersCancelledAtRandomMomentsGiveTheSerialResult) {
  const auto work = [&](int seed) {
    Runner runner = model.session().runner();
    runner.set_input("x0", x);
    Random random(seed);
    for (int round = 0; round < 8; ++round) {
      const RunOptions options = {.timeout = std::chrono::microseconds(random.between(0, 1000))};
      const auto code =
          error_from([&] { EXPECT_TRUE(close(runner.invoke({}, options)[0], serial)); });
      EXPECT_EQ(code.value_or(ErrorCode::kDeadlineExceeded), ErrorCode::kDeadlineExceeded);
    }
    EXPECT_TRUE(close(runner.invoke()[0], serial));
  };
  std::vector<std::jthread> threads;
  for (int seed = 0; seed < 8; ++seed) threads.emplace_back(work, seed);
}

TEST_F(SharedModel, AnotherThreadMayDropARunnerAndItsResultsDuringARun) {
  Session session = model.session();
  for (int round = 0; round < 10; ++round) {
    Runner runner = session.runner();
    Tensor result = runner.invoke({{"x0", x}})[0];
    const std::jthread reader([this, kept = std::move(result), owned = std::move(runner)] {
      EXPECT_TRUE(close(kept, serial));
    });
    for (int run = 0; run < 3; ++run) EXPECT_TRUE(close(session.run({{"x0", x}})[0], serial));
  }
}

TEST_F(SharedModel, SharingASessionIsReported) {
  Session session = model.session();
  std::atomic<bool> reported = false;
  const auto use = [&] {
    while (!reported) {
      const auto code =
          error_from([&] { EXPECT_TRUE(close(session.run({{"x0", x}})[0], serial)); });
      if (!code) continue;
      EXPECT_EQ(code, ErrorCode::kSessionBusy);
      reported = true;
    }
  };
  const std::jthread other(use);
  use();
}

}  // namespace
}  // namespace sanderling::test
