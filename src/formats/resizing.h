/// Resizing some of the axes of a tensor whose channels, if it is an image, come first.
#pragma once

#include <optional>

#include "formats/decompose.h"
#include "ops/resample.h"
#include "ops/resize.h"

namespace sanderling::formats {

/// `list` holds sizes or scales for `axes`.
Value* resize_axes(Builder& builder, const ops::Resize& resize, Value* x, Value* list,
                   const Integers& axes);

/// Lists with an entry for each resized axis. The scales may be null.
struct ResizeTargets {
  Value* sizes;
  Value* scales;
};

/// With a `policy`, the sizes are bounds, and every axis takes the least or the greatest scale.
ResizeTargets resolve_targets(Builder& builder, Value* x, Value* list, const Integers& axes,
                              std::optional<ops::Reduce::Function> policy);

/// Resizes axis by axis. `region` lists where each axis starts and then where each ends, or is
/// null.
Value* resample(Builder& builder, ops::Resample attributes, Value* x, const Integers& axes,
                const ResizeTargets& targets, Value* region);

}  // namespace sanderling::formats
