/// The terms of a resized pixel, which the reference and the kernels share.
#pragma once

#include <cstdint>

namespace sanderling {

struct ImageTap {
  std::int32_t position;
  std::int32_t weight;
};

/// A result is (bias + the sum of ((weight * element) >> term_shift)) >> shift.
struct TapRounding {
  std::int32_t bias = 0;
  int shift = 0;
  int term_shift = 0;
  bool gives_bytes = true;  ///< It is clamped to 0 to 255.
};

}  // namespace sanderling
