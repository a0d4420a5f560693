#include "kernels/copy.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy.cc"
#include <hwy/foreach_target.h>

#include "base/tensor.h"
#include "kernels/elementwise-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

/// Given a typed pointer, the compiler may take it to be aligned.
HWY_INLINE void copy_bytes(void* to, const void* from, std::size_t count) {
  std::memcpy(to, from, count);
}

template <typename Element>
void copy_rows(const Element* input, Element* output, GatherCall call) {
  constexpr ScalableTag<Element> kElements;
  constexpr std::int64_t kLongRow = 1024 / sizeof(Element);  // Where the library's copy wins.
  for (std::int64_t row = 0; row < call.extent.rows; ++row) {
    const Element* from = input + row * call.row_stride;
    Element* to = output + row * call.output_stride;
    if (call.column_stride == 1 && call.extent.columns >= kLongRow) {
      copy_bytes(to, from, call.extent.columns * sizeof(Element));
      continue;
    }
    for_each_vector<MaxLanes(kElements)>(
        call.extent.columns, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
          const auto elements =
              call.column_stride == 0
                  ? Set(kElements,
                        load_unaligned<Element>(reinterpret_cast<const std::byte*>(from)))
                  : load_first(kElements, from + first, count);
          store_first(elements, kElements, to + first, count);
        });
  }
}

template <typename Element>
void copy_column(const Element* input, Element* output, GatherCall call) {
  for (std::int64_t row = 0; row < call.extent.rows; ++row) {
    copy_bytes(output + row * call.output_stride, input + row * call.row_stride, sizeof(Element));
  }
}

/// Weaves 2 to 4 planes together, as from NCHW to NHWC, for at least a vector of rows.
template <typename Element>
void interleave(const Element* input, Element* output, GatherCall call) {
  constexpr ScalableTag<Element> kElements;
  constexpr std::int64_t kCount = MaxLanes(kElements);
  const std::int64_t planes = call.extent.columns;
  for (std::int64_t next = 0; next < call.extent.rows; next += kCount) {
    const std::int64_t row = std::min(next, call.extent.rows - kCount);
    const auto plane = [&](int index) SANDERLING_LAMBDA {
      return LoadU(kElements, input + index * call.column_stride + row);
    };
    Element* to = output + row * planes;
    if (planes == 2) StoreInterleaved2(plane(0), plane(1), kElements, to);
    if (planes == 3) StoreInterleaved3(plane(0), plane(1), plane(2), kElements, to);
    if (planes == 4) StoreInterleaved4(plane(0), plane(1), plane(2), plane(3), kElements, to);
  }
}

/// Works in narrow strips, so that the lines that one row of a transpose reads serve the next.
template <typename Element>
void copy_elements(const Element* input, Element* output, GatherCall call) {
  constexpr std::int64_t kStrip = 16;
  for (std::int64_t first = 0; first < call.extent.columns; first += kStrip) {
    const std::int64_t end = std::min(first + kStrip, call.extent.columns);
    for (std::int64_t row = 0; row < call.extent.rows; ++row) {
      const Element* from = input + row * call.row_stride;
      Element* to = output + row * call.output_stride;
      for (std::int64_t i = first; i < end; ++i)
        copy_bytes(to + i, from + i * call.column_stride, sizeof(Element));
    }
  }
}

/// Transposes 4 by 4 words.
HWY_INLINE void transpose_square(const std::uint32_t* from, std::int64_t from_stride,
                                 std::uint32_t* to, std::int64_t to_stride) {
  constexpr FixedTag<std::uint32_t, 4> kFour;
  std::array<Vec<decltype(kFour)>, 4> lines;
  SANDERLING_UNROLL
  for (int i = 0; i < 4; ++i) lines[i] = LoadU(kFour, from + i * from_stride);
  SANDERLING_UNROLL
  for (int round = 0; round < 2; ++round) {
    lines = {InterleaveLower(kFour, lines[0], lines[2]), InterleaveUpper(kFour, lines[0], lines[2]),
             InterleaveLower(kFour, lines[1], lines[3]),
             InterleaveUpper(kFour, lines[1], lines[3])};
  }
  SANDERLING_UNROLL
  for (int i = 0; i < 4; ++i) StoreU(lines[i], kFour, to + i * to_stride);
}

/// For at least 4 by 4 words, whose rows are adjacent in the input. Squares at the edges overlap.
void transpose_words(const std::uint32_t* input, std::uint32_t* output, GatherCall call) {
  constexpr std::int64_t kStrip = 16;
  const auto [rows, columns] = call.extent;
  for (std::int64_t first = 0; first < columns; first += kStrip) {
    for (std::int64_t next_row = 0; next_row < rows; next_row += 4) {
      const std::int64_t row = std::min(next_row, rows - 4);
      for (std::int64_t next = first; next < std::min(first + kStrip, columns); next += 4) {
        const std::int64_t column = std::min(next, columns - 4);
        transpose_square(input + column * call.column_stride + row, call.column_stride,
                         output + row * call.output_stride + column, call.output_stride);
      }
    }
  }
}

template <typename Element>
void gather(const GatherCall& call) {
  const auto* input = reinterpret_cast<const Element*>(call.input);
  auto* output = reinterpret_cast<Element*>(call.output);
  const auto [rows, columns] = call.extent;
  if (columns == 1) return copy_column(input, output, call);
  if (call.column_stride == 0 || call.column_stride == 1) return copy_rows(input, output, call);
  const bool weaves_planes = call.row_stride == 1 && call.output_stride == columns &&
                             columns >= 2 && columns <= 4 && rows * sizeof(Element) >= kVectorBytes;
  if constexpr (sizeof(Element) == 4) {
    const bool has_squares = call.row_stride == 1 && rows >= 4 && columns >= 4;
    if (has_squares && !weaves_planes) return transpose_words(input, output, call);
  }
  weaves_planes ? interleave(input, output, call) : copy_elements(input, output, call);
}

GatherKernel find_gather(std::int64_t element_size) {
  switch (element_size) {
    case 1: return &gather<std::uint8_t>;
    case 2: return &gather<std::uint16_t>;
    case 4: return &gather<std::uint32_t>;
    case 8: return &gather<std::uint64_t>;
    default: return nullptr;
  }
}

}  // namespace

CopyKernels copy_kernels(InstructionSet /*set*/) { return {&find_gather}; }

}  // namespace sanderling::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace sanderling::kernels {
SANDERLING_DISPATCH(CopyKernels, copy_kernels)
}  // namespace sanderling::kernels
#endif
