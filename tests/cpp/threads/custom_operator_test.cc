#include <gmock/gmock.h>

#include <future>
#include <thread>

#include "ops/custom.h"
#include "support/models.h"
#include "support/tensors.h"

namespace sanderling::test {
namespace {

using enum ErrorCode;
using testing::ElementsAre;
using namespace std::chrono_literals;

std::vector<TensorType> like_inputs(const OperatorNode&, std::span<const TensorType> inputs) {
  return {inputs.begin(), inputs.end()};
}

void negate(const OperatorCall& call) {
  std::ranges::transform(call.inputs[0].values<float>(),
                         call.outputs[0].mutable_values<float>().begin(), std::negate());
}

Model model_with(const CustomOperator& implementation) {
  const auto custom = std::make_shared<CustomNode>(CustomNode{"Mine", implementation, {"node"}});
  return model_of(build_graph([&](Builder& b) {
    const std::vector<Value*> inputs = {b.input({}, {-1})};
    b.output(b.add(ops::Custom{custom, ops::Custom::probe(*custom, inputs)}, inputs));
  }));
}

/// The message of the exception at the root of the chain.
std::string root_cause(const std::exception& error) {
  try {
    std::rethrow_if_nested(error);
  } catch (const std::exception& inner) {
    return root_cause(inner);
  }
  return error.what();
}

/// Each test runs on the caller's thread, and on a helper.
class CustomOperators : public testing::TestWithParam<bool> {
 protected:
  static Session session_with(const CustomOperator& custom) {
    return model_with(custom).session(GetParam() ? SessionOptions{.graceful_shutdown_period = 1h}
                                                 : SessionOptions());
  }
  Tensor x = floats({1, 2});
};

INSTANTIATE_TEST_SUITE_P(OnAHelper, CustomOperators, testing::Bool());

TEST_P(CustomOperators, RunForAnySize) {
  const auto run = [caller = std::this_thread::get_id()](const OperatorCall& call) {
    EXPECT_EQ(std::this_thread::get_id() != caller, GetParam());
    EXPECT_THAT(numbers(call.outputs[0]), testing::Each(0));
    EXPECT_FALSE(call.cancelled());
    negate(call);
  };
  Session session = session_with({like_inputs, run});
  EXPECT_THAT(numbers(session.run({{"x0", x}})[0]), ElementsAre(-1, -2));
  EXPECT_THAT(numbers(session.run({{"x0", floats({3, 4, 5})}})[0]), ElementsAre(-3, -4, -5));
}

TEST_P(CustomOperators, MayAssignAnOutputOfTheRightType) {
  Session session =
      session_with({like_inputs, [&](const OperatorCall& call) { call.outputs[0] = x; }});
  EXPECT_THAT(numbers(session.run({{"x0", floats({0, 0})}})[0]), ElementsAre(1, 2));
  EXPECT_EQ(error_from([&] { session.run({{"x0", floats({0})}}); }), kOperatorFailed);
}

TEST_P(CustomOperators, WhatTheyThrowIsNestedInTheError) {
  const auto rule = [](const OperatorNode& node, std::span<const TensorType> inputs) {
    if (inputs[0].shape[0] == 3) throw std::domain_error("three");
    return like_inputs(node, inputs);
  };
  Session session = session_with({rule, [](const OperatorCall&) { throw std::range_error("no"); }});
  for (const auto& [input, cause] : {std::pair(x, "no"), std::pair(floats({1, 2, 3}), "three")}) {
    try {
      session.run({{"x0", input}});
      ADD_FAILURE();
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), kOperatorFailed);
      EXPECT_EQ(root_cause(error), cause);
    }
  }
}

TEST_P(CustomOperators, SeeThatTheRunMustStop) {
  const auto wait = [](const OperatorCall& call) {
    while (!call.cancelled()) std::this_thread::yield();
    if (call.inputs[0].size() == 1) throw std::runtime_error("stopped");
  };
  Session session = session_with({like_inputs, wait});
  for (const Tensor& input : {x, floats({1})}) {
    EXPECT_EQ(error_from([&] { session.run({{"x0", input}}, {.timeout = 20ms}); }),
              kDeadlineExceeded);
  }
}

/// Its operator cancels the first run, and then ignores that until it is released.
class Shutdown : public testing::Test {
 protected:
  std::optional<ErrorCode> run(std::chrono::nanoseconds graceful, std::chrono::nanoseconds extended,
                               const std::string& releasing_event = "") {
    const auto stubborn = [token = token, gate = release.get_future().share(),
                           seen = seen](const OperatorCall& call) {
      const bool is_first = !token.cancelled();
      token.cancel();
      while (is_first && !call.cancelled()) std::this_thread::yield();
      if (is_first) gate.wait();
      negate(call);
      if (is_first) seen->set_value(numbers(call.outputs[0]));
    };
    const auto log = [this, releasing_event](const LogEvent& event) {
      events.push_back(event.name);
      EXPECT_THAT(event.message, testing::HasSubstr("Mine"));
      if (event.name == releasing_event) release.set_value();
    };
    session = model_with({like_inputs, stubborn})
                  .session({.graceful_shutdown_period = graceful,
                            .extended_shutdown_period = extended,
                            .log = log});
    return error_from([&] { session->run({{"x0", floats({1, 2})}}, {.cancel = token}); });
  }

  CancelToken token;
  std::promise<void> release;
  std::shared_ptr<std::promise<std::vector<double>>> seen =
      std::make_shared<std::promise<std::vector<double>>>();
  std::vector<std::string> events;
  std::optional<Session> session;
};

TEST_F(Shutdown, WithinTheGracefulPeriod) {
  release.set_value();
  EXPECT_EQ(run(1h, 1h), kCancelled);
  EXPECT_THAT(events, ElementsAre("interrupted"));
}

TEST_F(Shutdown, WithinTheExtendedPeriod) {
  EXPECT_EQ(run(1ms, 1h, "interrupt_timeout"), kCancelled);
  EXPECT_THAT(events, ElementsAre("interrupt_timeout", "interrupted_extended"));
}

TEST_F(Shutdown, AnAbandonedOperatorOutlivesItsInputSessionAndModel) {
  std::future<std::vector<double>> late_result = seen->get_future();
  EXPECT_EQ(run(1ms, 1ms), kOperatorAbandoned);
  EXPECT_THAT(events, ElementsAre("interrupt_timeout", "interrupt_timeout_extended"));
  EXPECT_THAT(numbers(session->run({{"x0", floats({7})}})[0]), ElementsAre(-7));
  session.reset();
  release.set_value();
  EXPECT_THAT(late_result.get(), ElementsAre(-1, -2));
}

}  // namespace
}  // namespace sanderling::test
