/// What a run tells of itself when it is profiled or captured.
#pragma once

#include <sanderling/source_operator.h>
#include <sanderling/tensor.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace sanderling {

/// One kernel's part in a run, with the shapes that it had.
struct StepInfo {
  std::string kernel;
  bool reference = false;  ///< No tuned kernel took it, so a plain serial loop runs it.
  /// The file's operators that it computes. The one that does most of its work comes first.
  std::vector<SourceOperator> sources = {};
  std::string device = "cpu";
  std::vector<std::string> supported_devices = {"cpu"};
  std::vector<TensorType> inputs = {};  ///< Weights too, in the layout that the kernel takes.
  std::vector<TensorType> outputs = {};
  std::int64_t flops = 0;   ///< A multiply-add counts as two.
  std::int64_t bytes = 0;   ///< Of its inputs and outputs.
  std::string reason = {};  ///< Why it ran on the CPU, if a GPU was asked for.
};

/// A stretch of one thread's time. It starts at `begin` after the epoch of
/// std::chrono::steady_clock.
struct ThreadSpan {
  int thread = 0;  ///< 0 is the caller's. The others are numbered as they first take part.
  std::chrono::nanoseconds begin = {};
  std::chrono::nanoseconds duration = {};
};

/// One execution of a step.
struct StepEvent {
  std::shared_ptr<const StepInfo> step;
  std::chrono::nanoseconds begin = {};  ///< As in ThreadSpan.
  /// For a loop or a branch, without the steps inside it.
  std::chrono::nanoseconds duration = {};
  std::vector<ThreadSpan> threads = {};  ///< Those that worked on it.
};

struct RunEvent {
  std::string signature;
  std::chrono::nanoseconds begin = {};     ///< As in ThreadSpan.
  std::chrono::nanoseconds duration = {};  ///< Without the time that capture took.
};

/// A captured tensor, in the layout and type that the model's file gives it.
struct TensorEvent {
  std::string name;
  Tensor tensor;  ///< The receiver may keep it.
  std::optional<Quantization> quantization = {};
  SourceOperator source = {};  ///< What computes it. Empty for an input or a weight.
  /// The run itself never held it, since it was fused away. It was computed on the side, from
  /// tensors that the run did hold.
  bool recomputed = false;
  std::int64_t occurrence = 1;  ///< Above 1 in a loop's later turns.
};

/// Each is called on the thread that runs, and may be left empty. If one throws, the run fails.
struct EventSink {
  /// These two come once a profiled run has computed its outputs, so a failed run gives no times.
  std::function<void(const StepEvent& event)> on_step = nullptr;
  std::function<void(const RunEvent& event)> on_run = nullptr;
  /// Takes the captured tensors as they are made. They then do not follow the outputs.
  std::function<void(const TensorEvent& event)> on_tensor = nullptr;
};

}  // namespace sanderling
