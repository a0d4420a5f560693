#pragma once

#include <initializer_list>
#include <map>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"
#include "graph/graph.h"

namespace sanderling::formats {

/// The values that hold the outputs of a file's operator, in order.
struct Results {
  Results(Value* value) : values{value} {}  // NOLINT(google-explicit-constructor)
  Results(std::vector<Value*> list)         // NOLINT(google-explicit-constructor)
      : values(std::move(list)) {}

  std::vector<Value*> values;
};

/// A row of a format's operator table: how to add the nodes for one type of operator.
template <typename Operator>
struct Rule {
  std::string_view type;
  Results (*import)(Operator& op);
};

template <typename Operator>
class RuleTable {
 public:
  RuleTable(std::initializer_list<std::span<const Rule<Operator>>> families) {
    for (const auto family : families) {
      for (const Rule<Operator>& rule : family) {
        ensure(rules_.emplace(rule.type, &rule).second, "each type of operator has one rule");
      }
    }
  }

  /// Null for a type without a rule.
  const Rule<Operator>* find(std::string_view type) const {
    const auto row = rules_.find(type);
    return row == rules_.end() ? nullptr : row->second;
  }

 private:
  std::map<std::string_view, const Rule<Operator>*> rules_;
};

}  // namespace sanderling::formats
