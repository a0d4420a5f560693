/// The two passes of resizing interleaved RGB pixels.
#pragma once

#include <cstddef>
#include <span>

#include "base/image_tap.h"
#include "kernels/instruction_set.h"

namespace sanderling::kernels {

inline constexpr int kRowsAcross = 4;

/// Makes each pixel of kRowsAcross rows from taps along them. It reads and writes one element
/// beyond the end of each row. Rows may repeat.
struct AcrossCall {
  const std::uint8_t* const* rows;
  std::byte* const* outputs;  ///< Bytes or int32, as the rounding says.
  const ImageTap* taps;
  std::span<const std::int32_t> starts;  ///< Where each pixel's taps begin, and the last's end.
  TapRounding rounding;                  ///< It has no `term_shift`.
};

/// Makes `length` bytes of a row from the rows that the taps name.
struct DownCall {
  const std::byte* first_row;
  std::int64_t stride;  ///< In elements.
  std::span<const ImageTap> taps;
  std::uint8_t* output;
  std::int64_t length;
  TapRounding rounding;
};

struct ImageKernels {
  void (*across)(const AcrossCall& call);
  void (*down_bytes)(const DownCall& call);
  void (*down_integers)(const DownCall& call);
};

ImageKernels image_kernels(InstructionSet set);

}  // namespace sanderling::kernels
