#include "runtime/custom_call.h"

#include <algorithm>
#include <future>
#include <system_error>
#include <thread>

#include "base/error.h"
#include "base/host_call.h"
#include "base/tensor.h"
#include "ops/custom.h"

namespace sanderling {
namespace {

Tensor zeros(const TensorType& type, const Stop& stop) {
  constexpr std::size_t kPiece = 1 << 18;
  Tensor tensor = allocate_tensor(type.dtype, type.shape);
  if (type.dtype == DType::kString) return tensor;
  const std::span<std::byte> bytes = tensor.mutable_bytes();
  for (std::size_t done = 0; done < bytes.size(); done += kPiece) {
    stop.check();
    std::ranges::fill(bytes.subspan(done, std::min(kPiece, bytes.size() - done)), std::byte{0});
  }
  return tensor;
}

/// The operator gets handles of its own, since it may assign to one instead of filling it.
void invoke(const CustomNode& custom, std::span<const Tensor> inputs, std::span<Tensor> outputs,
            std::function<bool()> cancelled) {
  const HostCall call;
  std::vector<Tensor> handles(outputs.begin(), outputs.end());
  try {
    custom.implementation.run({custom.node, inputs, handles, std::move(cancelled)});
  } catch (...) {
    ops::rethrow_as_operator_failure();
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const Tensor& given = handles[i];
    if (given.dtype() != outputs[i].dtype() || given.shape() != outputs[i].shape()) {
      fail(ErrorCode::kOperatorFailed, "output {} is {}{}, but its shape rule said {}{}", i,
           to_string(given.dtype()), to_string(given.shape()), to_string(outputs[i].dtype()),
           to_string(outputs[i].shape()));
    }
    if (given.bytes().data() != outputs[i].bytes().data()) copy_tensor(given, outputs[i], Stop());
  }
}

/// A call on a thread of its own, which owns all that it touches, so that it can be left running.
class HelperCall {
 public:
  HelperCall(std::shared_ptr<const CustomNode> custom, std::vector<Tensor> inputs,
             std::vector<Tensor> outputs) {
    std::packaged_task<std::vector<Tensor>()> task(
        [custom = std::move(custom), inputs = std::move(inputs), outputs = std::move(outputs),
         cancel = cancel_]() mutable {
          invoke(*custom, inputs, outputs, [cancel] { return cancel.cancelled(); });
          return std::move(outputs);
        });
    outputs_ = task.get_future();
    try {
      thread_ = std::thread(std::move(task));
    } catch (const std::system_error& error) {
      fail(ErrorCode::kOutOfMemory, "cannot start a thread: {}", error.what());
    }
  }
  HelperCall(const HelperCall&) = delete;
  HelperCall& operator=(const HelperCall&) = delete;
  ~HelperCall() {
    cancel();
    if (thread_.joinable()) thread_.detach();
  }

  void cancel() const { cancel_.cancel(); }
  bool finishes_within(std::chrono::nanoseconds period) {
    if (outputs_.wait_until(time_after(period)) != std::future_status::ready) return false;
    thread_.join();
    return true;
  }
  std::vector<Tensor> outputs() { return outputs_.get(); }

 private:
  CancelToken cancel_;
  std::future<std::vector<Tensor>> outputs_;
  std::thread thread_;
};

/// Gives a stopped call both periods to return, and says whether it did.
bool shut_down(HelperCall& call, const CustomNode& custom, const SessionOptions& options) {
  const auto log = [&](const char* name, const char* what) {
    const HostCall host_call;
    if (!options.log) return;
    options.log(
        {name, fmt::format("custom operator {} '{}' {}", custom.type, custom.node.name, what)});
  };
  constexpr std::chrono::nanoseconds kNone(0);
  call.cancel();
  if (call.finishes_within(options.graceful_shutdown_period.value_or(kNone))) {
    log("interrupted", "stopped within the graceful shutdown period");
    return true;
  }
  log("interrupt_timeout", "is still running after the graceful shutdown period");
  if (call.finishes_within(options.extended_shutdown_period.value_or(kNone))) {
    log("interrupted_extended", "stopped within the extended shutdown period");
    return true;
  }
  log("interrupt_timeout_extended", "is still running after the extended shutdown period");
  return false;
}

/// What `should_abort` threw still passes on, since it may be the host's own order to quit.
void fail_as_abandoned(const Stop& stop) {
  try {
    stop.check();
  } catch (const Error&) {
    fail(ErrorCode::kOperatorAbandoned,
         "it did not stop within the shutdown periods, and was left running on its own thread");
  }
}

}  // namespace

std::vector<Tensor> call_custom(const std::shared_ptr<const CustomNode>& custom,
                                std::span<const Tensor> inputs, std::span<const TensorType> outputs,
                                const SessionOptions& options, const Stop& stop) {
  std::vector<Tensor> results;
  for (const TensorType& type : outputs) results.push_back(zeros(type, stop));
  if (!options.graceful_shutdown_period && !options.extended_shutdown_period) {
    try {
      invoke(*custom, inputs, results, [&stop] { return stop.requested(); });
    } catch (const Error&) {
      stop.check();  // Throwing is one way to obey.
      throw;
    }
    return results;
  }
  constexpr std::chrono::microseconds kTimeBetweenChecks(100);
  std::vector<Tensor> copies;
  for (const Tensor& input : inputs) copies.push_back(copy_of(input, stop));
  HelperCall call(custom, std::move(copies), std::move(results));
  while (!call.finishes_within(kTimeBetweenChecks)) {
    if (!stop.requested()) continue;
    if (!shut_down(call, *custom, options)) fail_as_abandoned(stop);
    stop.check();
  }
  return call.outputs();
}

}  // namespace sanderling
