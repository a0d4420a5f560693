#include "kernels/copy.h"

#include "kernels/targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/copy.cc"
#include <hwy/foreach_target.h>

#include "kernels/elementwise-inl.h"

#if HWY_TARGET & SANDERLING_TARGETS
HWY_BEFORE_NAMESPACE();
namespace sanderling::kernels::HWY_NAMESPACE {
namespace {

template <typename Element>
void copy_rows(const Element* input, Element* output, GatherCall call) {
  constexpr ScalableTag<Element> kElements;
  constexpr std::int64_t kLongRow = 1024 / sizeof(Element);  // Where the library's copy wins.
  for (std::int64_t row = 0; row < call.extent.rows; ++row) {
    const Element* from = input + row * call.row_stride;
    Element* to = output + row * call.output_stride;
    if (call.column_stride == 1 && call.extent.columns >= kLongRow) {
      std::memcpy(to, from, call.extent.columns * sizeof(Element));
      continue;
    }
    for_each_vector<MaxLanes(kElements)>(
        call.extent.columns, [&](std::int64_t first, std::int64_t count) SANDERLING_LAMBDA {
          const auto elements = call.column_stride == 0
                                    ? Set(kElements, *from)
                                    : load_first(kElements, from + first, count);
          store_first(elements, kElements, to + first, count);
        });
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
      for (std::int64_t i = first; i < end; ++i) to[i] = from[i * call.column_stride];
    }
  }
}

template <typename Element>
void gather(const GatherCall& call) {
  const auto* input = reinterpret_cast<const Element*>(call.input);
  auto* output = reinterpret_cast<Element*>(call.output);
  if (call.column_stride == 0 || call.column_stride == 1) return copy_rows(input, output, call);
  const auto [rows, columns] = call.extent;
  const bool weaves_planes = call.row_stride == 1 && call.output_stride == columns &&
                             columns >= 2 && columns <= 4 && rows * sizeof(Element) >= kVectorBytes;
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
