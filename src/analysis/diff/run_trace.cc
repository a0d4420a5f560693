#include "analysis/diff/run_trace.h"

#include <fmt/format.h>

namespace sanderling::diffing {

RunTrace RunTrace::of(const RecordedTensors& recorded) {
  RunTrace trace;
  for (const auto& [name, tensor] : recorded.tensors)
    trace.add({name, tensor, {tensor.dtype()}, {tensor.dtype()}});
  return trace;
}

int RunTrace::find(std::string_view name) const {
  const auto found = names.find(name);
  return found == names.end() ? kNone : found->second;
}

int RunTrace::add(Point point) {
  const int place = static_cast<int>(points.size());
  const std::string stem = point.name;
  for (int number = 2; !names.emplace(point.name, place).second; ++number)
    point.name = fmt::format("{}#{}", stem, number);
  for (const int parent : point.parents) points[parent].children.push_back(place);
  points.push_back(std::move(point));
  return place;
}

int RunTrace::original(int point) const {
  while (points[point].is_copy) point = points[point].parents[0];
  return point;
}

}  // namespace sanderling::diffing
