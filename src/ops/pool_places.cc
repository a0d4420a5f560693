#include "ops/pool_places.h"

#include <algorithm>
#include <cmath>

#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"

namespace sanderling::ops {
namespace {

/// The place within one image of its window's greatest element, in row-major order.
std::int64_t find_greatest(EvalContext& context, std::span<const WindowAxis> axes,
                           const IndexWalk& output, std::int64_t image_start) {
  const Shape& shape = context.input(0).shape();
  const Reader x(context.input(0));
  Integers firsts;
  Shape counts;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const WindowAxis::Taps taps = axes[i].taps_within(output[2 + i], 0, shape[2 + i]);
    firsts.push_back(taps.first);
    counts.push_back(taps.count());
  }
  std::int64_t best = -1;
  double greatest = 0;
  IndexWalk tap(counts);
  for (std::int64_t left = element_count(counts); left > 0; --left, tap.next()) {
    std::int64_t place = 0;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      place = place * shape[2 + i] + axes[i].position(output[2 + i], firsts[i] + tap[i]);
    }
    const double value = x.real(image_start + place);
    if (best < 0 || value > greatest || std::isnan(greatest)) {
      best = place;
      greatest = value;
    }
    context.poll();
  }
  return best;
}

std::int64_t to_column_major(std::int64_t place, std::span<const std::int64_t> sizes) {
  std::int64_t result = 0;
  for (auto size = sizes.rbegin(); size != sizes.rend(); ++size) {
    result = result * *size + place % *size;
    place /= *size;
  }
  return result;
}

}  // namespace

void PoolPlaces::infer(InferContext& context) const {
  Dims shape = context.input(0).shape;
  context.require(shape.size() == windows.size() + 2, "the window does not fit the input's rank");
  for (std::size_t i = 0; i < windows.size(); ++i) {
    shape[2 + i] = windows[i].output_size(context, 1, shape[2 + i]);
  }
  context.add_output({{DType::kInt64}, std::move(shape)});
}

void PoolPlaces::reference(EvalContext& context) const {
  const Shape& shape = context.input(0).shape();
  const std::span<const std::int64_t> sizes = std::span(shape).subspan(2);
  const std::int64_t area = element_count(sizes);
  std::vector<WindowAxis> axes;
  for (std::size_t i = 0; i < sizes.size(); ++i) axes.push_back(windows[i].resolve(1, sizes[i]));
  IndexWalk index(context.output().shape());
  for (std::int64_t& result : context.output().mutable_values<std::int64_t>()) {
    const std::int64_t start = (index[0] * shape[1] + index[1]) * area;
    result = find_greatest(context, axes, index, start);
    if (result >= 0) result = start + (column_major ? to_column_major(result, sizes) : result);
    index.next();
    context.poll();
  }
}

}  // namespace sanderling::ops
