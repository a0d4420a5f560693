#include "graph/provenance.h"

#include <fmt/core.h>

#include <set>

namespace sanderling {

Sources Provenance::add(SourceOperator source) {
  operators_.push_back(std::move(source));
  return static_cast<Sources>(std::ssize(operators_));
}

Sources Provenance::merge(Sources a, Sources b) {
  if (a == Sources::kNone) return b;
  if (b == Sources::kNone || a == b) return a;
  unions_.emplace_back(a, b);
  return static_cast<Sources>(-std::ssize(unions_));
}

std::vector<const SourceOperator*> Provenance::list(std::vector<Sources> sets) const {
  std::set<int> seen;
  std::vector<Sources> pending = std::move(sets);
  while (!pending.empty()) {
    const int index = static_cast<int>(pending.back());
    pending.pop_back();
    if (!seen.insert(index).second || index >= 0) continue;
    pending.push_back(unions_[-index - 1].first);
    pending.push_back(unions_[-index - 1].second);
  }
  std::vector<const SourceOperator*> operators;
  for (const int index : seen) {
    if (index > 0) operators.push_back(&operators_[index - 1]);
  }
  return operators;
}

std::string Provenance::describe(Sources sources) const {
  constexpr std::size_t kMostNamed = 4;
  const std::vector<const SourceOperator*> operators = list({sources});
  std::string text;
  for (std::size_t i = 0; i < operators.size(); ++i) {
    if (i == kMostNamed) return fmt::format("{} and {} more", text, operators.size() - i);
    text += fmt::format("{}{} '{}'", i == 0 ? "" : " + ", operators[i]->type, operators[i]->name);
  }
  return text;
}

}  // namespace sanderling
