/// Tells whether two sides differ by how they scale or order an image's channels.
#pragma once

#include <functional>
#include <optional>

#include "analysis/diff/reals.h"

namespace sanderling::diffing {

/// Each channel becomes `scale * x + offset`, after their order is reversed or not.
struct ChannelMap {
  bool reverses = false;
  std::vector<double> scales = {};
  std::vector<double> offsets = {};

  bool rescales() const;
};

/// What some operators make of an image. Empty if they refuse it.
using ImageFunction = std::function<std::optional<Reals>(const Reals&)>;

/// The map after which `function` gives `target`, to within `allowed_squares`. Empty if there is
/// none, or the shape is not that of an image with 1, 3 or 4 channels.
std::optional<ChannelMap> fit_channels(const Reals& image, const Shape& shape,
                                       const ImageFunction& function, const Reals& target,
                                       double allowed_squares);

}  // namespace sanderling::diffing
