#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace sanderling {

/// The tensors that RunOptions::capture asks for.
class Selection {
 public:
  explicit Selection(std::vector<std::string> patterns);

  const std::vector<std::string>& patterns() const { return patterns_; }
  /// The places of the patterns that ask for a value of an imported graph.
  std::vector<std::size_t> match(const Graph& imported, const Value& value) const;
  /// The same for one name. Only its own name asks for a weight.
  std::vector<std::size_t> match(const std::string& name, bool is_weight = false) const;

 private:
  std::vector<std::string> patterns_;
  std::map<std::string, std::size_t> literals_;
  std::map<std::size_t, std::string> globs_;  // By place, as fnmatch() takes them.
};

}  // namespace sanderling
