/// One side's tensors for one sample, and how they follow from each other.
#pragma once

#include <sanderling/diff.h>

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/diff/reals.h"
#include "graph/graph.h"

namespace sanderling::diffing {

/// Stands for no point, or no pair.
inline constexpr int kNone = -1;

enum class Role { kInner, kInput, kOutput };

/// A named tensor that depends on the inputs or the state. Weights and sizes are not points.
struct Point {
  std::string name;  ///< Unique. For an input or an output, it is the signature's.
  Tensor tensor;
  Encoding encoding;   ///< What its elements stand for.
  Encoding grid = {};  ///< See grid_of().
  Role role = Role::kInner;
  SourceOperator source = {};
  /// A recorded tensor has none of what follows.
  int frame = kNone;
  const Value* value = nullptr;
  std::vector<int> parents = {};  ///< The nearest points that it is computed from.
  std::vector<int> children = {};
  std::vector<const Node*> nodes = {};         ///< Those that compute it from its parents.
  std::vector<const Node*> weight_nodes = {};  ///< Those that prepare its nodes' weights.
  bool is_copy = false;                        ///< Of its one parent.
  int products = 0;                            ///< Among its nodes.

  /// Whether it is a further result of its parent's operator, with the same bytes.
  bool is_duplicate() const { return is_copy && nodes.empty(); }
  Reals reals(const Stop& stop) const { return reals_of(tensor, encoding, stop); }
};

/// One run of a signature's graph, of a branch, of a loop's body or of a deferred part.
struct TraceFrame {
  const Graph* graph;
  std::shared_ptr<const void> owner;  ///< Of the graph, if the Model is not.
  std::unordered_map<const Value*, int> points = {};
  std::unordered_map<const Value*, Tensor> sizes = {};
};

struct RunTrace {
  std::vector<Point> points = {};  ///< Each comes after its parents.
  std::vector<TraceFrame> frames = {};
  std::vector<int> inputs = {};  ///< These two are in the signature's order.
  std::vector<int> outputs = {};
  /// Inputs and outputs are here under their tensors' names too.
  std::map<std::string, int, std::less<>> names = {};
  bool has_skipped_turns = false;

  static RunTrace of(const RecordedTensors& recorded);

  bool is_recorded() const { return frames.empty(); }
  int find(std::string_view name) const;
  /// Makes its name unique with "#2", "#3" and so on, and links it to its parents.
  int add(Point point);
  /// The point that this one is a copy of, through any number of copies.
  int original(int point) const;
};

}  // namespace sanderling::diffing
