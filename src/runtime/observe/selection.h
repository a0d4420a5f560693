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

 private:
  std::vector<std::string> patterns_;
  std::map<std::string, std::size_t> literals_;
  std::vector<std::size_t> globs_;
};

}  // namespace sanderling
