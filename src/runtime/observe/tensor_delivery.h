#pragma once

#include <sanderling/session.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/debug_symbols.h"
#include "runtime/observe/capture.h"
#include "runtime/observe/tensor_store.h"

namespace sanderling {

/// Does with a run's inner tensors what its options ask: checks them, and hands them to the sink,
/// the file or the outputs.
class TensorDelivery : public Receiver {
 public:
  TensorDelivery(const RunOptions& options, const Signature& signature, const DebugSymbols& symbols,
                 const Stop& stop);

  /// What the run must be asked for.
  Selection selection() const;
  void receive(const Graph& imported, const Value& value, Tensor tensor, bool recomputed) override;
  /// Completes the file, and gives the tensors that are to follow the outputs.
  std::vector<NamedTensor> finish(const FindOutput& find_output);

 private:
  void check_finite(const TensorEvent& event) const;

  const RunOptions& options_;
  const DebugSymbols& symbols_;
  const Stop& stop_;
  Selection asked_;
  std::optional<TensorStore> store_;  // Empty if the sink alone takes the tensors.
  std::map<std::string, std::int64_t> occurrences_;
};

}  // namespace sanderling
