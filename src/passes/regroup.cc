#include "passes/regroup.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "ops/indexing.h"

namespace sanderling::passes {
namespace {

using Axes = std::vector<int>;

/// Input axes whose elements the reshape spreads over some output axes, and over no others.
struct Group {
  Axes inputs;
  Axes outputs;
};

Axes without_ones(const Dims& shape, Axes axes) {
  std::erase_if(axes, [&](int axis) { return shape[axis] == 1; });
  return axes;
}

Axes all_axes(const Dims& shape) {
  Axes axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

/// The shortest fronts of the two lists that hold as many elements as each other.
std::optional<Group> first_group(const Dims& input, const Dims& output, const Group& rest) {
  Group group;
  for (const int input_axis : rest.inputs) {
    group.inputs.push_back(input_axis);
    group.outputs.clear();
    const Dim count = product(ops::permute(input, group.inputs));
    for (const int output_axis : rest.outputs) {
      group.outputs.push_back(output_axis);
      if (product(ops::permute(output, group.outputs)) == count) return group;
    }
  }
  return std::nullopt;
}

/// Adds the output axes of size 1 to an order of the others. Any place would be right. These keep
/// a batch axis first and a spatial axis among its kind, so that the transpose can cancel whole.
void insert_ones(const Dims& output, Axes& order) {
  for (int axis = static_cast<int>(output.size()) - 1; axis >= 0; --axis) {
    if (output[axis] != 1) continue;
    auto place = axis == 0 ? order.begin() : std::ranges::find(order, axis + 1);
    if (place == order.end() && !order.empty()) place = std::ranges::max_element(order) + 1;
    order.insert(place, axis);
  }
}

}  // namespace

bool moves_nothing(const Dims& shape, const Permutation& permutation) {
  return std::ranges::is_sorted(without_ones(shape, permutation));
}

std::optional<Regrouping> regroup(const Dims& input, const Permutation& permutation,
                                  const Dims& output) {
  std::vector<Group> groups;
  Group rest{without_ones(input, permutation), without_ones(output, all_axes(output))};
  while (!rest.inputs.empty() || !rest.outputs.empty()) {
    const std::optional<Group> group = first_group(input, output, rest);
    if (!group) return std::nullopt;
    rest.inputs.erase(rest.inputs.begin(), rest.inputs.begin() + std::ssize(group->inputs));
    rest.outputs.erase(rest.outputs.begin(), rest.outputs.begin() + std::ssize(group->outputs));
    groups.push_back(*group);
  }
  std::ranges::sort(groups, {}, [](const Group& group) { return std::ranges::min(group.inputs); });

  Axes inner = all_axes(input);
  std::erase_if(inner, [&](int axis) { return input[axis] != 1; });
  Axes order;
  for (const Group& group : groups) {
    inner.insert(inner.end(), group.inputs.begin(), group.inputs.end());
    order.insert(order.end(), group.outputs.begin(), group.outputs.end());
  }
  insert_ones(output, order);
  return Regrouping{std::move(inner), ops::permute(output, order), ops::inverse(order)};
}

}  // namespace sanderling::passes
