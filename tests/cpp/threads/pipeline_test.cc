#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sanderling/pipeline.h>

#include <array>
#include <cmath>
#include <future>
#include <random>
#include <thread>

#include "ops/elementwise.h"
#include "pipeline/balance.h"
#include "support/models.h"

namespace sanderling {
namespace {

using namespace std::chrono_literals;
using test::error_from;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Tensor number(float x) { return make_tensor(std::vector{x}, {1}); }
float number_in(const Tensor& tensor) { return tensor.values<float>()[0]; }

PipelineConfig one_function(StageFunction function, int capacity = 0) {
  return {
      .stages = {{.name = "only", .function = std::move(function), .inputs = {{"x", {"", "x"}}}}},
      .outputs = {{"x", {"only", "x"}}},
      .capacity = capacity};
}

Tensors pass_on(const StageCall& call) { return call.inputs; }

Model adding_model() {
  return test::model_of(test::build_graph([](Builder& builder) {
    Value* a = builder.input({}, {1});
    Value* b = builder.input({}, {1});
    builder.output(builder.add(ops::Binary{ops::Binary::Function::kAdd}, {a, b}));
  }));
}

/// Stages that each take two earlier tensors. A model adds them. A function mixes them, after a
/// delay, and fails on some items; with one replica, it also mixes in all the items it has seen.
class RandomPipeline {
 public:
  static constexpr int kItems = 60;

  RandomPipeline(unsigned seed, bool has_state) : random_(seed) {
    const int count = 1 + pick(7);
    for (int index = 0; index < count; ++index) {
      Plan plan = {{pick(index + 1) - 1, pick(index + 1) - 1}, pick(3) == 0, 1 + pick(3)};
      plan.has_state = has_state && !plan.is_model && plan.replicas == 1;
      for (int item = 0; item < kItems; ++item) {
        plan.delays.emplace_back(pick(4) == 0 ? pick(300) : 0);
        plan.fails.push_back(!plan.is_model && pick(25) == 0);
      }
      plans_.push_back(plan);
    }
  }

  int pick(int count) { return std::uniform_int_distribution(0, count - 1)(random_); }

  PipelineConfig config() {
    PipelineConfig config = {.capacity = pick(6)};
    for (std::size_t index = 0; index < plans_.size(); ++index) {
      const Plan& plan = plans_[index];
      Stage stage = {.name = std::to_string(index),
                     .inputs = {{"x0", source(plan.sources[0])}, {"x1", source(plan.sources[1])}},
                     .replicas = plan.replicas};
      if (plan.is_model) {
        stage.loaded = adding_model();
      } else {
        stage.function = [plan, state = std::make_shared<float>()](const StageCall& call) {
          std::this_thread::sleep_for(plan.delays[call.item]);
          if (plan.fails[call.item]) throw std::runtime_error("planted");
          const float y =
              mix(plan, number_in(call.inputs.at("x0")), number_in(call.inputs.at("x1")), *state);
          return Tensors{{"y0", number(y)}};
        };
      }
      config.outputs.push_back({stage.name, {stage.name, "y0"}});
      config.stages.push_back(stage);
    }
    return config;
  }

  /// The stages one after another. An empty value is of a stage that failed or was cut off.
  std::vector<std::optional<float>> run_serially(int item) {
    states_.resize(plans_.size());
    std::vector<std::optional<float>> values;
    for (const Plan& plan : plans_) {
      const auto value = [&](int from) {
        return from < 0 ? static_cast<float>(item) : values[from];
      };
      const std::optional<float> a = value(plan.sources[0]);
      const std::optional<float> b = value(plan.sources[1]);
      if (!a || !b || plan.fails[item]) {
        values.emplace_back();
      } else {
        values.emplace_back(plan.is_model ? *a + *b : mix(plan, *a, *b, states_[values.size()]));
      }
    }
    return values;
  }

 private:
  struct Plan {
    std::array<int, 2> sources;  // -1 is the pipeline's input.
    bool is_model;
    int replicas;
    bool has_state = false;
    std::vector<std::chrono::microseconds> delays = {};
    std::vector<bool> fails = {};
  };

  static Endpoint source(int from) {
    return from < 0 ? Endpoint{"", "x"} : Endpoint{std::to_string(from), "y0"};
  }
  static float mix(const Plan& plan, float a, float b, float& state) {
    if (plan.has_state) state = std::fmod(3 * state + a, 101.0F);
    return std::fmod(2 * a + 5 * b + (plan.has_state ? state : 0), 1009.0F);
  }

  std::mt19937 random_;
  std::vector<Plan> plans_;
  std::vector<float> states_;
};

void expect_serial_result(const Future& future, const std::vector<std::optional<float>>& expected,
                          bool may_be_stopped) {
  const auto failed = std::ranges::find(expected, std::optional<float>());
  try {
    const Outputs outputs = future.get();
    ASSERT_EQ(failed, expected.end());
    for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_EQ(number_in(outputs[i]), expected[i]);
  } catch (const Error& error) {
    if (may_be_stopped && error.code() != ErrorCode::kOperatorFailed) {
      EXPECT_THAT(error.code(),
                  ::testing::AnyOf(ErrorCode::kCancelled, ErrorCode::kDeadlineExceeded));
      return;
    }
    EXPECT_EQ(error.what(), fmt::format("stage '{}' failed on item {}: planted",
                                        failed - expected.begin(), future.item()));
  }
}

TEST(Pipeline, RandomOnesGiveTheSerialResultsInOrder) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    RandomPipeline random(seed, /*has_state=*/true);
    Pipeline pipeline(random.config());
    int given = 0;
    int taken = 0;
    const auto next = [&]() -> std::optional<Tensors> {
      if (given == RandomPipeline::kItems) return std::nullopt;
      return Tensors{{"x", number(static_cast<float>(given++))}};
    };
    pipeline.map(next, [&](const Future& result) {
      EXPECT_EQ(result.item(), taken);
      expect_serial_result(result, random.run_serially(taken++), false);
    });
    EXPECT_EQ(taken, RandomPipeline::kItems);
  }
}

TEST(Pipeline, StoppingSomeItemsLeavesTheOthersRight) {
  for (unsigned seed = 100; seed < 130; ++seed) {
    SCOPED_TRACE(seed);
    RandomPipeline random(seed, /*has_state=*/false);
    Pipeline pipeline(random.config());
    std::vector<Future> futures;
    std::vector<bool> may_be_stopped(RandomPipeline::kItems);
    std::vector<CancelToken> tokens(RandomPipeline::kItems);
    for (int item = 0; item < RandomPipeline::kItems; ++item) {
      WaitOptions options = {.cancel = tokens[item]};
      if (random.pick(10) == 0) {
        while (!pipeline.has_room()) std::this_thread::sleep_for(50us);
        options.timeout = std::chrono::microseconds(random.pick(300));
        may_be_stopped[item] = true;
      }
      futures.push_back(pipeline.submit({{"x", number(static_cast<float>(item))}}, options));
      if (random.pick(5) != 0) continue;
      const int victim = std::max(0, item - random.pick(3));
      random.pick(2) == 0 ? tokens[victim].cancel() : static_cast<void>(futures[victim].cancel());
      may_be_stopped[victim] = true;
    }
    for (int item = 0; item < RandomPipeline::kItems; ++item)
      expect_serial_result(futures[item], random.run_serially(item), may_be_stopped[item]);
    pipeline.drain();
    const PipelineStatistics statistics = pipeline.statistics();
    EXPECT_EQ(statistics.completed + statistics.failed, RandomPipeline::kItems);
  }
}

TEST(Pipeline, ClosingSettlesEveryItemOfEveryThread) {
  for (int round = 0; round < 20; ++round) {
    Pipeline pipeline(one_function(pass_on, 2));
    const auto feed = [&] {
      std::vector<Future> futures;
      EXPECT_EQ(error_from([&] {
                  while (true) futures.push_back(pipeline.submit({{"x", number(1)}}));
                }),
                ErrorCode::kClosed);
      return std::ranges::all_of(futures, &Future::ready);
    };
    auto first = std::async(std::launch::async, feed);
    auto second = std::async(std::launch::async, feed);
    std::this_thread::sleep_for(round * 50us);
    EXPECT_TRUE(pipeline.close());
    EXPECT_TRUE(first.get() && second.get());
  }
}

TEST(Pipeline, ClosingLeavesAStuckFunctionBehind) {
  std::promise<void> release;
  const auto entered = std::make_shared<std::promise<void>>();
  Pipeline pipeline(
      one_function([entered, released = release.get_future().share()](const StageCall& call) {
        entered->set_value();
        released.wait();
        return call.inputs;
      }));
  const Future stuck = pipeline.submit({{"x", number(1)}});
  entered->get_future().wait();
  EXPECT_FALSE(pipeline.close(1ms));
  EXPECT_EQ(error_from([&] { stuck.get(); }), ErrorCode::kCancelled);
  release.set_value();
  while (!pipeline.close(0ms)) std::this_thread::sleep_for(1ms);
}

TEST(Pipeline, UnreadResultsPushBack) {
  Pipeline pipeline(one_function(pass_on, 3));
  for (const float x : {0.0F, 1.0F, 2.0F}) pipeline.push({{"x", number(x)}});
  pipeline.drain();
  EXPECT_FALSE(pipeline.has_room());
  EXPECT_EQ(error_from([&] { pipeline.push({{"x", number(3)}}, {.timeout = 1ms}); }),
            ErrorCode::kDeadlineExceeded);
  std::vector<float> results = {number_in(pipeline.poll()->get()["x"])};
  EXPECT_EQ(pipeline.push({{"x", number(4)}}), 3);
  pipeline.drain();
  pipeline.close();
  while (const std::optional<Future> result = pipeline.next())
    results.push_back(number_in(result->get()["x"]));
  EXPECT_THAT(results, ElementsAre(0, 1, 2, 4));
}

TEST(Pipeline, OwnedTensorsAreSharedAndOthersCopied) {
  Pipeline pipeline(one_function(pass_on));
  const Tensor owned = number(1);
  EXPECT_EQ(pipeline.submit({{"x", owned}}).get()["x"].bytes().data(), owned.bytes().data());
  EXPECT_NE(pipeline.submit({{"x", Tensor(owned, nullptr)}}).get()["x"].bytes().data(),
            owned.bytes().data());
}

TEST(Pipeline, AFutureOutlivesItsPipelineAndNestsTheCause) {
  const Future future = [] {
    Pipeline pipeline(
        one_function([](const StageCall&) -> Tensors { throw std::range_error("far"); }));
    const Future result = pipeline.submit({{"x", number(1)}});
    pipeline.drain();
    return result;
  }();
  try {
    future.get();
    FAIL();
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), HasSubstr("stage 'only' failed on item 0: far"));
    EXPECT_THROW(std::rethrow_if_nested(error), std::range_error);
  }
}

TEST(Pipeline, MapConsumesTheEarlierItemsWhenItsSourceThrows) {
  std::atomic<bool> has_thrown = false;
  Pipeline pipeline(one_function([&](const StageCall& call) {
    has_thrown.wait(false);
    return call.inputs;
  }));
  int given = 0;
  std::vector<std::int64_t> seen;
  const auto next = [&]() -> std::optional<Tensors> {
    if (given++ < 3) return Tensors{{"x", number(given)}};
    has_thrown = true;
    has_thrown.notify_all();
    throw std::range_error("far");
  };
  EXPECT_THROW(pipeline.map(next, [&](const Future& result) { seen.push_back(result.item()); }),
               std::range_error);
  EXPECT_THAT(seen, ElementsAre(0, 1, 2));
}

TEST(Pipeline, StretchesAreAsEvenAsCanBe) {
  EXPECT_THAT(pipelines::even_stretches({1, 1, 1, 3}, 2), ElementsAre(3, 4));
  EXPECT_THAT(pipelines::even_stretches({9, 1, 1, 1}, 3), ElementsAre(1, 3, 4));
  EXPECT_THAT(pipelines::even_stretches({0, 0, 0}, 3), ElementsAre(1, 2, 3));
}

}  // namespace
}  // namespace sanderling
