#include <algorithm>
#include <deque>
#include <unordered_set>

#include "ops/shape.h"
#include "passes/match.h"
#include "passes/passes.h"

namespace sanderling::passes {

void share_sizes(Graph& graph, const Stop& stop) {
  constexpr std::size_t kRemembered = 16;
  std::deque<Value*> earlier;
  // In a second sweep, what is remembered may come after the node.
  std::unordered_set<const Value*> seen;
  const auto share = [&](Rewriter& /*rewriter*/, const Node& node) -> Value* {
    const auto* sizes = node.op.as<ops::ShapeOf>();
    if (!sizes || node.inputs.empty() || !seen.insert(node.output()).second) return nullptr;
    const auto is_the_same = [&](const Value* value) {
      const auto other = made_by<ops::ShapeOf>(value->uses > 0 ? value : nullptr);
      return other && other.node->inputs == node.inputs &&
             other->expressions == sizes->expressions && other->shape == sizes->shape &&
             other->dtype == sizes->dtype;
    };
    const auto found = std::ranges::find_if(earlier, is_the_same);
    if (found != earlier.end()) return *found;
    earlier.push_back(node.output());
    if (earlier.size() > kRemembered) earlier.pop_front();
    return nullptr;
  };
  rewrite(graph, {share}, stop);
}

}  // namespace sanderling::passes
