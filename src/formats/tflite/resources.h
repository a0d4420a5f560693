#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "formats/tflite/model_file.h"
#include "ops/look_up.h"

namespace sanderling::tflite {

/// A tensor of the file: its subgraph, and its place there.
using Place = std::pair<std::int64_t, std::int64_t>;

/// The variables and hash tables of a whole file. They are found before anything is imported,
/// since a part that is deferred cannot add any.
///
/// A handle is a constant during import, and nothing in a run: a variable's index, or -1 less a
/// table's.
struct Resources {
  std::vector<Variable> variables;
  /// Null for one that the file never fills.
  std::vector<std::shared_ptr<const ops::SortedTable>> tables;
  /// The outputs of the operators that make handles.
  std::map<Place, std::int32_t> handles;
  /// The variable of each stateful tensor.
  std::map<Place, int> stateful;
  /// The subgraphs that CALL_ONCE names.
  std::set<std::int64_t> initializers;
};

Resources find_resources(ModelFile& file, bool states_ranks, const Stop& stop);

}  // namespace sanderling::tflite
