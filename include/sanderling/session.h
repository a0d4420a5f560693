#pragma once

#include <sanderling/cancel.h>
#include <sanderling/export.h>
#include <sanderling/tensor.h>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sanderling {

/// A run's inputs by name. They are read in place, and only until the run returns.
using Inputs = std::map<std::string, TensorView, std::less<>>;

/// A run's results, in the signature's order. The caller owns them.
class SANDERLING_API Outputs {
 public:
  Outputs() = default;
  explicit Outputs(std::vector<NamedTensor> tensors) : tensors_(std::move(tensors)) {}

  /// Both throw kUnknownName if there is no such output.
  const Tensor& operator[](std::string_view name) const;
  const Tensor& operator[](std::size_t index) const;

  std::size_t size() const { return tensors_.size(); }
  auto begin() const { return tensors_.begin(); }
  auto end() const { return tensors_.end(); }

 private:
  std::vector<NamedTensor> tensors_;
};

struct RunOptions {
  /// The signature's key. Empty means the only one, or else "serving_default".
  std::string signature = {};
  /// The run throws kDeadlineExceeded once this much time has passed.
  std::optional<std::chrono::nanoseconds> timeout = {};
  /// The run throws kCancelled once this token is cancelled.
  std::optional<CancelToken> cancel = {};
};

/// Working memory for running a Model, which it keeps alive. One thread uses it at a time: a second
/// gets kSessionBusy. It stays usable after any failed run.
class SANDERLING_API Session {
 public:
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  Outputs run(const Inputs& inputs, const RunOptions& options = {});

 private:
  friend class Model;
  struct State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace sanderling
