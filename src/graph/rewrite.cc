// A sweep visits the nodes in order. Rules look only backwards, so a replaced value's users need
// not be found: each learns of the replacement when the sweep reaches it.
#include "graph/rewrite.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/error.h"

namespace sanderling {
namespace {

using Place = std::list<Node>::iterator;

// A further sweep finds only what was blocked by a use that has since gone.
constexpr int kMaxSweeps = 8;
constexpr std::int64_t kRewritesPerNode = 64;
constexpr std::int64_t kLeastAllowance = 128 << 20;
constexpr std::int64_t kAllowancePerByte = 8;

bool is_unused(const Node& node) {
  return std::ranges::all_of(node.outputs, [](const Value* output) { return output->uses == 0; }) &&
         !has_effects(node);
}

bool is_open_to_rules(const Node& node) {
  return node.outputs.size() == 1 && node.output()->type().is_ranked_tensor() && !has_effects(node);
}

/// Gives `to` the origin of `from`, if it has none. Axis i of `from` is axis `axes[i]` of `to`.
bool inherit_origin(const Value& from, Value& to, const Permutation& axes) {
  if (!from.origin.value || to.origin.value) return false;
  Permutation permutation = from.origin.permutation.empty() ? axes : from.origin.permutation;
  if (!from.origin.permutation.empty() && !axes.empty()) {
    for (int& axis : permutation) axis = axes[axis];
  }
  if (std::ranges::is_sorted(permutation)) permutation.clear();
  to.origin = {from.origin.value, std::move(permutation)};
  return true;
}

void spread_origin_backwards(const Value* value) {
  for (; value->producer; value = value->producer->input(0)) {
    const std::optional<Permutation> axes = value->producer->op.relabeling();
    if (!axes || !inherit_origin(*value, *value->producer->input(0), *axes)) return;
  }
}

void spread_origin(const Node& node, const Permutation& relabeling) {
  spread_origin_backwards(node.output());
  Permutation inverse(relabeling.size());
  for (int axis = 0; axis < std::ssize(relabeling); ++axis) inverse[relabeling[axis]] = axis;
  inherit_origin(*node.input(0), *node.output(), inverse);
}

class Driver : public Rewriter {
 public:
  Driver(Graph& graph, const std::vector<Rule>& rules, std::int64_t& spare_bytes, const Stop& stop)
      : Rewriter(graph, spare_bytes, stop),
        rules_(rules),
        budget_(kRewritesPerNode * std::ssize(graph.nodes)) {}

  void run() {
    keep_used(graph_.nodes.size());
    for (const Node& node : graph_.nodes) {
      for (const auto& region : node.regions) Driver(*region, rules_, spare_bytes_, stop()).run();
    }
    for (int count = 0; count < kMaxSweeps; ++count) {
      const std::int64_t before = budget_;
      sweep();
      if (budget_ == before) break;
    }
  }

 private:
  void sweep() {
    relabelings_.clear();
    for (position_ = graph_.nodes.begin(); position_ != graph_.nodes.end();) {
      stop().check();
      for (Value*& input : position_->inputs) input = current(input);
      if (budget_ == 0 || !is_open_to_rules(*position_) || !visit(*position_)) ++position_;
    }
    for (Value*& output : graph_.outputs) output = current(output);
  }

  /// If it replaces the node, it moves the sweep back to the first new one and returns true.
  bool visit(const Node& node) {
    const std::optional<Permutation> relabeling = node.op.relabeling();
    if (relabeling) spread_origin(node, *relabeling);
    sources_ = node.sources;
    for (const Rule& rule : rules_) {
      const std::size_t node_count = graph_.nodes.size();
      const std::size_t value_count = graph_.values.size();
      Value* replacement = rule(*this, node);
      if (replacement) forward(*node.output(), *replacement);
      const auto first_new = keep_used(graph_.nodes.size() - node_count);
      for (std::size_t id = value_count; id < graph_.values.size(); ++id) {
        if (graph_.values[id].uses == 0) release(graph_.values[id]);
      }
      if (!replacement) continue;
      retire(first_new, *replacement);
      return true;
    }
    Value* twin = relabeling ? earlier_twin(node, *relabeling) : nullptr;
    if (!twin) return false;
    forward(*node.output(), *twin);
    retire(position_, *twin);
    return true;
  }

  /// The same relabeling of the same value, if the sweep has passed one.
  Value* earlier_twin(const Node& node, const Permutation& relabeling) {
    Value*& twin = relabelings_[{node.input(0)->id, relabeling}];
    if (twin && twin->uses > 0 && twin->encoding() == node.output()->encoding()) return twin;
    twin = node.output();
    return nullptr;
  }

  void forward(Value& old, Value& replacement) {
    ensure(&old != &replacement && old.type().kind == replacement.type().kind &&
               old.encoding() == replacement.encoding() &&
               may_be_equal(old.shape(), replacement.shape()),
           "a rewrite gives another value of the same type");
    --budget_;
    replacements_.resize(graph_.values.size());
    replacements_[old.id] = &replacement;
    replacement.uses += std::exchange(old.uses, 0);
    if (inherit_origin(old, replacement, {})) spread_origin_backwards(&replacement);
  }

  /// What stands for `value` by now.
  Value* current(Value* value) {
    if (!value || value->uses > 0) return value;
    Value* latest = value;
    while (latest->uses == 0) {
      latest = replacements_.at(latest->id);
      ensure(latest != nullptr, "a value that lost its uses was replaced");
    }
    while (value != latest) value = std::exchange(replacements_[value->id], latest);
    return latest;
  }

  /// Of the `count` nodes before the sweep's position, drops those that nothing uses. Returns the
  /// first of the rest.
  Place keep_used(std::size_t count) {
    producers_.resize(graph_.values.size());
    auto first = position_;
    for (; count > 0; --count) {
      const auto place = std::prev(first);
      if (!is_unused(*place)) {
        for (const Value* output : place->outputs) producers_[output->id] = place;
        first = place;
        continue;
      }
      for (Value* input : place->inputs) {
        if (input) --input->uses;
      }
      erase(place);
    }
    return first;
  }

  /// Removes the node at the sweep's position and all that only it used. The new nodes lie between
  /// `first_new` and it.
  void retire(Place first_new, Value& replacement) {
    Sources* heir = replacement.producer ? &replacement.producer->sources : &replacement.sources;
    std::set<Sources> kept;
    for (auto place = first_new; place != position_; ++place) {
      kept.insert(place->sources);
      if (place->sources == position_->sources) heir = &place->sources;
    }
    const auto bequeath = [&](Sources sources) {
      if (!kept.contains(sources)) *heir = graph_.provenance->merge(*heir, sources);
    };
    std::vector<Place> dead = {position_};
    position_ = first_new == position_ ? std::next(position_) : first_new;
    while (!dead.empty()) {
      const Place place = dead.back();
      dead.pop_back();
      bequeath(place->sources);
      for (Value* input : place->inputs) {
        if (!input || --input->uses > 0) continue;
        if (!input->producer) {
          bequeath(input->sources);
          if (!input->is_input) release(*input);
        } else if (is_unused(*input->producer)) {
          dead.push_back(producers_[input->id]);
        }
      }
      erase(place);
    }
  }

  void erase(Place place) {
    for (Value* output : place->outputs) release(*output);
    graph_.nodes.erase(place);
  }

  /// Frees what a dead value holds. It keeps its place, so that ids stay valid.
  static void release(Value& value) { value = {.id = value.id}; }

  const std::vector<Rule>& rules_;
  std::int64_t budget_;
  // By value id. Hash tables here would scatter the heap, and slow every pass over a large graph.
  std::vector<Place> producers_;
  std::vector<Value*> replacements_;
  std::map<std::pair<int, Permutation>, Value*> relabelings_;  // By the id of their input.
};

}  // namespace

Value* Rewriter::add_copy(Node copy) {
  copy.outputs.clear();
  return insert(std::move(copy)).output();
}

Value* Rewriter::reapply(const Node& node, Value* x) {
  Node copy = node;
  copy.inputs[0] = x;
  return add_copy(std::move(copy));
}

bool Rewriter::afford(std::int64_t bytes) {
  if (bytes > spare_bytes_) return false;
  spare_bytes_ -= bytes;
  return true;
}

std::int64_t constant_allowance(const Graph& graph) {
  return kLeastAllowance +
         kAllowancePerByte * (graph.imported ? graph.imported_bytes : constant_bytes(graph));
}

void rewrite(Graph& graph, const std::vector<Rule>& rules, const Stop& stop) {
  std::int64_t spare_bytes = constant_allowance(graph);
  Driver(graph, rules, spare_bytes, stop).run();
}

}  // namespace sanderling
