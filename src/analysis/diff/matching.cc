#include "analysis/diff/matching.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "analysis/diff/false_pairs.h"
#include "analysis/diff/likeness.h"
#include "analysis/diff/makeup.h"
#include "analysis/diff/match_structure.h"
#include "analysis/diff/match_values.h"
#include "analysis/diff/nodes.h"
#include "analysis/diff/stretch.h"
#include "base/error.h"

namespace sanderling::diffing {
namespace {

/// Relative errors: those of float twins, of most quantised twins, and of nearly all.
constexpr double kTight = 1e-3;
constexpr double kClose = 0.1;
constexpr double kLoose = 0.3;

Method method_for(const Pairing& pairing, int a, int b, Method otherwise) {
  const bool is_named_alike =
      bare_name(pairing.point(kA, a).name) == bare_name(pairing.point(kB, b).name);
  return is_named_alike ? Method::kName : otherwise;
}

void match_by_hand(Pairing& pairing, const DiffOptions& options) {
  for (const auto& [a, b] : options.pairs) {
    const std::array points = {pairing.trace(kA).find(a), pairing.trace(kB).find(b)};
    for (const std::size_t side : {kA, kB}) {
      if (points[side] != kNone && pairing.is_free(side, points[side])) continue;
      fail(points[side] == kNone ? ErrorCode::kUnknownName : ErrorCode::kInvalidArgument,
           "cannot pair '{}' with '{}': {} {} '{}'", a, b, letter_of(side),
           points[side] == kNone ? "computes no tensor named" : "has another twin for",
           side == kA ? a : b);
    }
    pairing.add(pair_up(pairing, points[kA], points[kB], Method::kHand));
  }
}

void match_inputs(Pairing& pairing, const Feeder& feeder) {
  for (const Feeder::Twins& twins : feeder.twins()) {
    const NamedTensor* recorded = feeder.find_recorded(twins);
    const auto find = [&](std::size_t side) {
      if (!twins[side] && !recorded) return kNone;
      return pairing.trace(side).find(twins[side] ? twins[side]->name : recorded->name);
    };
    const int a = find(kA);
    const int b = find(kB);
    if (a != kNone && b != kNone)
      pairing.add(pair_up(pairing, a, b, method_for(pairing, a, b, Method::kStructure)));
  }
}

/// Among recorded tensors, any may be an output.
std::vector<int> free_outputs(const Pairing& pairing, std::size_t side) {
  std::vector<int> outputs = pairing.trace(side).outputs;
  for (int place = 0; pairing.trace(side).is_recorded() && place < pairing.size(side); ++place)
    outputs.push_back(place);
  std::erase_if(outputs, [&](int place) { return !pairing.is_free(side, place); });
  return outputs;
}

/// By name, then by values, then in order.
void match_outputs(Pairing& pairing, const Stop& stop) {
  const bool has_recorded = pairing.trace(kA).is_recorded() || pairing.trace(kB).is_recorded();
  if (pairing.trace(kA).is_recorded() && pairing.trace(kB).is_recorded()) return;
  std::vector<std::pair<double, Pair>> candidates;
  for (const int a : free_outputs(pairing, kA)) {
    for (const int b : free_outputs(pairing, kB)) {
      stop.check();
      const Method method = method_for(pairing, a, b, Method::kValues);
      const double unlikeness =
          likeness_of(pairing.point(kA, a), pairing.point(kB, b)).unlikeness();
      if (method == Method::kName || unlikeness < (has_recorded ? kLoose : 1))
        candidates.emplace_back(method == Method::kName ? -1 : unlikeness, Pair{{a, b}, method});
    }
  }
  std::ranges::stable_sort(candidates, {}, [](const auto& each) { return each.first; });
  for (const auto& [unlikeness, pair] : candidates)
    pairing.add(pair_up(pairing, pair.points[kA], pair.points[kB], pair.method));
  if (has_recorded) return;
  const bool are_as_many = pairing.trace(kA).outputs.size() == pairing.trace(kB).outputs.size();
  for (const bool needs_one_size : {true, false}) {
    for (const int a : free_outputs(pairing, kA)) {
      for (const int b : free_outputs(pairing, kB)) {
        const Pair pair = pair_up(pairing, a, b, Method::kStructure);
        if (needs_one_size ? pairing.have_one_size(pair) : are_as_many) pairing.add(pair);
      }
    }
  }
}

/// A recorded output may have neither the model's name nor the right values.
void match_recorded_outputs_by_shape(Pairing& pairing) {
  const std::size_t model = pairing.trace(kA).is_recorded() ? kB : kA;
  if (pairing.trace(model).is_recorded() || !pairing.trace(1 - model).is_recorded()) return;
  for (const int output : free_outputs(pairing, model)) {
    std::vector<int> alike = free_outputs(pairing, 1 - model);
    std::erase_if(alike, [&](int x) {
      return pairing.point(1 - model, x).tensor.shape() !=
             pairing.point(model, output).tensor.shape();
    });
    if (alike.size() != 1) continue;
    pairing.add(
        {{model == kA ? output : alike[0], model == kA ? alike[0] : output}, Method::kStructure});
  }
}

std::vector<Pair> namesakes(const Pairing& pairing) {
  std::vector<Pair> pairs;
  for (const auto& [name, a] : pairing.trace(kA).names) {
    const int b = pairing.trace(kB).find(name);
    if (b != kNone) pairs.push_back({{a, b}, Method::kName});
  }
  return pairs;
}

/// Exporters number tensors, and converters move names across activations. So names count only
/// against recorded tensors, or where one format and most of the names are shared.
bool can_trust_names(const Pairing& pairing, const std::array<Side, 2>& sides) {
  if (sides[kA].recorded() || sides[kB].recorded()) return true;
  const auto shared = std::ranges::count_if(namesakes(pairing), [&](const Pair& pair) {
    return pairing.point(kA, pair).source.type == pairing.point(kB, pair).source.type;
  });
  return sides[kA].format() == sides[kB].format() &&
         2 * shared > std::min(pairing.size(kA), pairing.size(kB));
}

void match_by_name(Pairing& pairing, const Stop& stop) {
  for (const Pair& pair : namesakes(pairing)) {
    stop.check();
    const Point& a = pairing.point(kA, pair);
    const Point& b = pairing.point(kB, pair);
    // In one format, a change of order is a fault.
    const bool is_plain = a.value && b.value && a.tensor.shape() == b.tensor.shape();
    pairing.add(is_plain ? pair : pair_up(pairing, pair.points[kA], pair.points[kB], pair.method));
  }
}

/// In the order of A's run, but each after the pairs that it follows from on either side.
void put_in_order(Pairing& pairing) {
  const std::vector<Pair>& pairs = pairing.pairs();
  const std::size_t leader =
      pairing.trace(kA).is_recorded() && !pairing.trace(kB).is_recorded() ? kB : kA;
  std::vector<int> pending(pairs.size());
  std::iota(pending.begin(), pending.end(), 0);
  std::ranges::sort(pending, std::greater(), [&](int x) { return pairs[x].points[leader]; });
  std::vector<int> visits(pairs.size());
  std::vector<Pair> ordered;
  while (!pending.empty()) {
    const int place = pending.back();
    if (visits[place]++ > 0) {
      if (visits[place] == 2) ordered.push_back(pairs[place]);
      pending.pop_back();
      continue;
    }
    for (const std::size_t side : {kB, kA}) {
      for (const int before : Stretch(pairing, side, pairs[place]).boundary()) {
        if (visits[before] == 0) pending.push_back(before);
      }
    }
  }
  pairing.assign(std::move(ordered));
}

/// The point that alone reads a point, or kNone.
int only_reader(const Pairing& pairing, std::size_t side, int place) {
  const std::vector<int>& children = pairing.point(side, place).children;
  return children.size() == 1 ? children[0] : kNone;
}

bool is_inner_quantizer(const Point& point) {
  return point.is_copy && point.grid.quantization && point.role == Role::kInner &&
         std::ranges::all_of(point.nodes, [](const Node* node) { return is_quantizer(*node); });
}

bool is_clamp_within(const Point& point, const Encoding& grid) {
  const auto is_clamp = [&](const Node* node) {
    const auto* unary = node->op.as<ops::Unary>();
    return unary && is_implied(*unary, grid);
  };
  return grid.is_per_tensor() && std::ranges::any_of(point.nodes, is_clamp) &&
         std::ranges::all_of(point.nodes,
                             [&](const Node* x) { return is_clamp(x) || is_copy(*x); });
}

/// An operator and the quantiser that alone reads its result are one quantised operator. Where the
/// quantiser does the work of the other side's clamp, that clamp is its twin.
void move_through_quantizers(Pairing& pairing) {
  std::vector<Pair> pairs = pairing.pairs();
  for (Pair& pair : pairs) {
    if (pair.method == Method::kHand || pair.role == Role::kOutput) continue;
    for (const std::size_t side : {kA, kB}) {
      const int quantizer = only_reader(pairing, side, pair.points[side]);
      if (quantizer == kNone || !pairing.is_free(side, quantizer) ||
          !is_inner_quantizer(pairing.point(side, quantizer)))
        continue;
      const int clamp = only_reader(pairing, 1 - side, pair.points[1 - side]);
      if (clamp != kNone &&
          is_clamp_within(pairing.point(1 - side, clamp), pairing.point(side, quantizer).grid)) {
        if (!pairing.is_free(1 - side, clamp)) continue;
        pair.points[1 - side] = clamp;
      }
      pair.points[side] = quantizer;
    }
  }
  pairing.assign(std::move(pairs));
}

bool is_rough(const Node* node) {
  return std::ranges::any_of(node->inputs, [](const Value* input) {
    return input && precision_of(input->encoding()) > Precision::kFloat32;
  });
}

/// Whether rounding may take twins beyond kTight.
bool is_rough(const RunTrace& trace) {
  return trace.is_recorded() || std::ranges::any_of(trace.points, [](const Point& point) {
           const auto test = [](const Node* node) { return is_rough(node); };
           return std::ranges::any_of(point.nodes, test) ||
                  std::ranges::any_of(point.weight_nodes, test);
         });
}

std::vector<std::string> lone_ends(const Pairing& pairing) {
  std::vector<std::string> notices;
  for (const std::size_t side : {kA, kB}) {
    for (int place = 0; place < pairing.size(side); ++place) {
      const Point& point = pairing.point(side, place);
      const bool is_moved = point.children.size() == 1 && point.role == Role::kInput &&
                            std::ranges::any_of(pairing.pairs(), [&](const Pair& pair) {
                              return pair.makers[side] == place;
                            });
      if (point.role == Role::kInner || !pairing.is_free(side, place) || is_moved) continue;
      if (point.role == Role::kInput && pairing.trace(1 - side).is_recorded()) continue;
      notices.push_back(fmt::format("{} '{}' of {} has no twin, and is not compared",
                                    point.role == Role::kInput ? "input" : "output", point.name,
                                    letter_of(side)));
    }
  }
  return notices;
}

}  // namespace

std::optional<Divergence> find_missing_output(const Pairing& pairing) {
  const auto is_chosen = [](const Pair& x) {
    return x.role == Role::kOutput && x.method == Method::kHand;
  };
  if (pairing.trace(kA).is_recorded() || pairing.trace(kB).is_recorded() ||
      std::ranges::any_of(pairing.pairs(), is_chosen))
    return std::nullopt;
  for (const std::size_t side : {kA, kB}) {
    const std::vector<int> outputs = free_outputs(pairing, side);
    if (outputs.empty()) continue;
    const Point& output = pairing.point(side, outputs[0]);
    Divergence missing = {
        .pair = pairing.pairs().size() - 1,
        .cause = "missing_output",
        .message = fmt::format("{} has no twin for {}'s output '{}'. To compare the other outputs "
                               "alone, pair one of them by hand.",
                               letter_of(1 - side), letter_of(side), output.name)};
    (side == kA ? missing.a : missing.b) = output.source;
    return missing;
  }
  return std::nullopt;
}

std::vector<std::string> find_pairs(Pairing& pairing, std::array<Side, 2>& sides,
                                    const Feeder& feeder, const DiffOptions& options,
                                    const Stop& stop) {
  match_by_hand(pairing, options);
  match_inputs(pairing, feeder);
  const bool trusts_names = can_trust_names(pairing, sides);
  if (sides[kA].recorded() || sides[kB].recorded()) match_by_name(pairing, stop);
  match_outputs(pairing, stop);
  if (trusts_names) match_by_name(pairing, stop);
  match_by_values(pairing, kTight, stop);
  const bool has_rough = is_rough(pairing.trace(kA)) || is_rough(pairing.trace(kB));
  if (has_rough) match_by_values(pairing, kClose, stop);
  match_by_structure(pairing, stop);
  if (has_rough) {
    match_by_values(pairing, kLoose, stop);
    match_by_structure(pairing, stop);
  }
  match_recorded_outputs_by_shape(pairing);
  put_in_order(pairing);
  drop_false_pairs(pairing, sides, stop);
  move_through_quantizers(pairing);
  if (std::ranges::all_of(pairing.pairs(), [](const Pair& x) { return x.role == Role::kInput; })) {
    fail(ErrorCode::kInvalidArgument,
         "no tensor that '{}' computes has a twin in '{}', by name or by values; pair some by hand",
         sides[kA].name(), sides[kB].name());
  }
  return lone_ends(pairing);
}

}  // namespace sanderling::diffing
