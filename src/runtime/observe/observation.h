#pragma once

#include <sanderling/session.h>

#include <optional>
#include <vector>

#include "runtime/observe/capture.h"
#include "runtime/observe/tensor_delivery.h"
#include "runtime/session_state.h"

namespace sanderling {

/// Watches a Session's next run as its options ask. It costs nothing if they ask for nothing.
class Observation {
 public:
  Observation(Session::State& session, const Signature& signature, const RunOptions& options,
              const Stop& stop);
  /// Gives all the named tensors to a receiver.
  Observation(Session::State& session, Receiver& receiver, const Stop& stop);
  Observation(const Observation&) = delete;
  Observation& operator=(const Observation&) = delete;
  ~Observation() { session_.watchers = {}; }

  /// Call it once the outputs are computed, while the run may still fail. It gives the captured
  /// tensors that are to follow them.
  std::vector<NamedTensor> finish(const Signature& signature, const EventSink& sink,
                                  const FindOutput& find_output);
  /// Call it once the run has succeeded.
  void commit();

 private:
  void watch_tensors(Selection selection, Receiver& receiver, std::int64_t capture_limit,
                     const Stop& stop);

  Session::State& session_;
  std::optional<TensorDelivery> delivery_;
  std::optional<Capture> capture_;
  const RunRecord* record_ = nullptr;
};

}  // namespace sanderling
