#include "analysis/diff/normalization.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace sanderling::diffing {
namespace {

constexpr int kFittingRounds = 6;

struct Channels {
  std::size_t count;
  std::size_t stride;
};

std::optional<Channels> channels_of(const Shape& shape) {
  if (shape.size() < 3 || shape.size() > 4) return std::nullopt;
  for (const std::int64_t count : {3, 1, 4}) {
    for (const std::size_t axis : {shape.size() - 1, shape.size() - 3}) {
      if (shape[axis] != count || (count != 3 && shape.size() == 3)) continue;
      return Channels{static_cast<std::size_t>(count),
                      static_cast<std::size_t>(strides_of(shape)[axis])};
    }
  }
  return std::nullopt;
}

/// The parameters are the scales and then the offsets.
Reals mapped(const Reals& image, Channels channels, bool reverses, const Reals& parameters) {
  Reals result(image.size());
  for (std::size_t place = 0; place < image.size(); ++place) {
    const std::size_t channel = place / channels.stride % channels.count;
    const std::size_t from = reverses ? channels.count - 1 - channel : channel;
    const double x = image[place - channel * channels.stride + from * channels.stride];
    result[place] = parameters[channel] * x + parameters[channels.count + channel];
  }
  return result;
}

double dot(const Reals& a, const Reals& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// The weights by which the columns come closest to the target, by Gaussian elimination.
Reals least_squares(const std::vector<Reals>& columns, const Reals& target) {
  const std::size_t count = columns.size();
  std::vector<Reals> rows(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (const Reals& column : columns) rows[i].push_back(dot(columns[i], column));
    rows[i].push_back(dot(columns[i], target));
    // In a flat image, a scale and an offset do the same.
    rows[i][i] = rows[i][i] * (1 + 1e-9) + 1e-30;
  }
  for (std::size_t pivot = 0; pivot < count; ++pivot) {
    for (std::size_t i = 0; i < count; ++i) {
      const double factor = i == pivot ? 0 : rows[i][pivot] / rows[pivot][pivot];
      for (std::size_t j = 0; j <= count; ++j) rows[i][j] -= factor * rows[pivot][j];
    }
  }
  Reals weights;
  for (std::size_t i = 0; i < count; ++i) weights.push_back(rows[i][count] / rows[i][i]);
  return weights;
}

/// One round of Gauss and Newton's method. False if the function refuses an image.
bool improve(Reals& parameters, const Reals& result, const Reals& target, double image_norm,
             const ImageFunction& of_parameters) {
  const std::size_t channels = parameters.size() / 2;
  std::vector<Reals> slopes;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const double change =
        0.02 * (std::abs(parameters[i % channels]) + 1e-4) * (i < channels ? 1 : image_norm);
    Reals moved = parameters;
    moved[i] += change;
    std::optional<Reals> slope = of_parameters(moved);
    if (!slope || slope->size() != result.size()) return false;
    for (std::size_t j = 0; j < result.size(); ++j)
      (*slope)[j] = ((*slope)[j] - result[j]) / change;
    slopes.push_back(std::move(*slope));
  }
  Reals missing(target.size());
  std::ranges::transform(target, result, missing.begin(), std::minus());
  std::ranges::transform(parameters, least_squares(slopes, missing), parameters.begin(),
                         std::plus());
  return std::ranges::all_of(parameters, is_ordinary);
}

}  // namespace

bool ChannelMap::rescales() const {
  return std::ranges::any_of(scales, [](double scale) { return std::abs(scale - 1) > 0.05; });
}

std::optional<ChannelMap> fit_channels(const Reals& image, const Shape& shape,
                                       const ImageFunction& function, const Reals& target,
                                       double allowed_squares) {
  const std::optional<Channels> channels = channels_of(shape);
  const double norm = root_mean_square(image);
  if (!channels || norm == 0) return std::nullopt;
  // Any map of a flat image can be had by offsets, so a mere reversal is tried first.
  for (const auto& [reverses, rounds] :
       {std::pair(true, 0), {false, kFittingRounds}, {true, kFittingRounds}}) {
    if (reverses && channels->count != 3) continue;
    const ImageFunction of_parameters = [&, reverses = reverses](const Reals& parameters) {
      return function(mapped(image, *channels, reverses, parameters));
    };
    Reals parameters(channels->count, 1);
    parameters.resize(2 * channels->count);
    for (int round = 0;; ++round) {
      const std::optional<Reals> result = of_parameters(parameters);
      if (!result || result->size() != target.size()) return std::nullopt;
      const auto middle = parameters.begin() + static_cast<std::ptrdiff_t>(channels->count);
      if (Sums::of(*result, target).squared_error <= allowed_squares)
        return ChannelMap{reverses, {parameters.begin(), middle}, {middle, parameters.end()}};
      if (round == rounds || !improve(parameters, *result, target, norm, of_parameters)) break;
    }
  }
  return std::nullopt;
}

}  // namespace sanderling::diffing
