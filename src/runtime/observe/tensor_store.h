#pragma once

#include <sanderling/session.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/npz.h"

namespace sanderling {

/// Gives one of a run's wanted outputs by its name.
using FindOutput = std::function<const Tensor&(const std::string& name)>;

/// Keeps a run's captured tensors in its file or in memory, each under a name of its own. An
/// output's name always means the output, though a tensor in a loop or a branch may have it too.
class TensorStore {
 public:
  TensorStore(const RunOptions& options, const Signature& signature, const Stop& stop);

  void add(TensorEvent event);
  /// Adds the outputs to the file and completes it, or gives the tensors that are to follow them.
  std::vector<NamedTensor> finish(const FindOutput& find_output);

 private:
  void put(TensorEvent event);

  const std::int64_t limit_;
  const Stop& stop_;
  std::optional<io::NpzWriter> file_;
  /// By an output's name: the latest tensor with that name, which may prove to be the output.
  std::map<std::string, std::optional<TensorEvent>> outputs_;
  std::set<std::string> taken_;
  std::vector<NamedTensor> kept_;
  std::int64_t kept_bytes_ = 0;
};

}  // namespace sanderling
