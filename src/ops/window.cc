#include "ops/window.h"

#include <algorithm>

#include "base/checked.h"
#include "base/limits.h"
#include "graph/infer.h"

namespace sanderling::ops {

WindowAxis::Taps WindowAxis::taps_within(std::int64_t output, std::int64_t begin,
                                         std::int64_t end) const {
  const auto first_tap_from = [&](std::int64_t bound) {
    const std::int64_t distance = std::max<std::int64_t>(bound - position(output, 0), 0);
    return std::min(dilation == 1 ? distance : divide_up(distance, dilation), size);
  };
  return {first_tap_from(begin), first_tap_from(end)};
}

Dim Window::output_size(const InferContext& context, int axis, const Dim& input) const {
  const WindowAxis& window = axes[axis];
  for (const std::int64_t value : {window.size, window.stride, window.dilation}) {
    context.require(value >= 1 && value <= kMaxWindow,
                    "a window's size, stride or dilation is {}, outside 1 to {}", value,
                    kMaxWindow);
  }
  for (const std::int64_t pad : {window.pad_before, window.pad_after}) {
    context.require(pad >= 0 && pad <= kMaxWindow, "a window's padding is {}, outside 0 to {}", pad,
                    kMaxWindow);
  }
  context.require(window.span() <= kMaxWindow, "the dilated window is wider than {}", kMaxWindow);
  if (padding != Padding::kExplicit) return ceil_divide(input, window.stride);

  const Dim room = input + (window.pad_before + window.pad_after - window.span() + window.stride);
  const Dim size = ceil_mode ? minimum(ceil_divide(room, window.stride),
                                       ceil_divide(input + window.pad_before, window.stride))
                             : floor_divide(room, window.stride);
  context.require(!size.is_constant() || size.value() >= 1,
                  "a window of {} does not fit the padded input", window.span());
  return size;
}

WindowAxis Window::resolve(int axis, std::int64_t input) const {
  WindowAxis window = axes[axis];
  if (padding == Padding::kExplicit) return window;
  const std::int64_t needed = (divide_up(input, window.stride) - 1) * window.stride + window.span();
  const std::int64_t total = std::max<std::int64_t>(needed - input, 0);
  window.pad_before = padding == Padding::kSameUpper ? total / 2 : total - total / 2;
  window.pad_after = total - window.pad_before;
  return window;
}

}  // namespace sanderling::ops
