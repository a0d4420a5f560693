// The compiler vectorises these. On x86 it needs byte shuffles for that, so it makes two versions.
// It would export those of a function that other files can see.
#include "vision/pixel_rows.h"

#include <algorithm>

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
#define SANDERLING_SHUFFLES [[gnu::target_clones("avx2", "default")]]
#else
#define SANDERLING_SHUFFLES
#endif

namespace sanderling::vision {
namespace {

template <int kSourceBytes, int kRed, int kGreen, int kBlue>
SANDERLING_SHUFFLES void pick_colours(const std::uint8_t* __restrict source, std::size_t width,
                                      std::uint8_t* __restrict rgb) {
  for (std::size_t x = 0; x < width; ++x) {
    rgb[3 * x] = source[kSourceBytes * x + kRed];
    rgb[3 * x + 1] = source[kSourceBytes * x + kGreen];
    rgb[3 * x + 2] = source[kSourceBytes * x + kBlue];
  }
}

[[gnu::always_inline]] inline std::uint8_t to_level(int sum) {
  return static_cast<std::uint8_t>(std::min(std::max(sum >> YuvWeights::kBits, 0), 255));
}

SANDERLING_SHUFFLES void convert_yuv(const std::uint8_t* __restrict luma,
                                     const std::uint8_t* __restrict u,
                                     const std::uint8_t* __restrict v, std::size_t width,
                                     YuvWeights weights, std::uint8_t* __restrict rgb) {
  constexpr int kHalf = 1 << (YuvWeights::kBits - 1);
  for (std::size_t x = 0; x < width; ++x) {
    const int grey = (luma[x] - weights.black) * weights.luma + kHalf;
    const int blueness = u[x] - 128;
    const int redness = v[x] - 128;
    rgb[3 * x] = to_level(grey + weights.red_from_v * redness);
    rgb[3 * x + 1] =
        to_level(grey + weights.green_from_u * blueness + weights.green_from_v * redness);
    rgb[3 * x + 2] = to_level(grey + weights.blue_from_u * blueness);
  }
}

}  // namespace

void bgr_to_rgb(const std::uint8_t* source, std::size_t width, std::uint8_t* rgb) {
  pick_colours<3, 2, 1, 0>(source, width, rgb);
}

void rgba_to_rgb(const std::uint8_t* source, std::size_t width, std::uint8_t* rgb) {
  pick_colours<4, 0, 1, 2>(source, width, rgb);
}

void bgra_to_rgb(const std::uint8_t* source, std::size_t width, std::uint8_t* rgb) {
  pick_colours<4, 2, 1, 0>(source, width, rgb);
}

void grey_to_rgb(const std::uint8_t* source, std::size_t width, std::uint8_t* rgb) {
  pick_colours<1, 0, 0, 0>(source, width, rgb);
}

void repeat_samples(const std::uint8_t* __restrict source, std::size_t pairs,
                    std::uint8_t* __restrict target) {
  for (std::size_t i = 0; i < pairs; ++i) target[2 * i] = target[2 * i + 1] = source[i];
}

void split_pairs(const std::uint8_t* __restrict source, std::size_t pairs,
                 std::uint8_t* __restrict first, std::uint8_t* __restrict second) {
  for (std::size_t i = 0; i < pairs; ++i) {
    first[2 * i] = first[2 * i + 1] = source[2 * i];
    second[2 * i] = second[2 * i + 1] = source[2 * i + 1];
  }
}

void split_yuyv(const std::uint8_t* __restrict source, std::size_t pairs,
                std::uint8_t* __restrict luma, std::uint8_t* __restrict u,
                std::uint8_t* __restrict v) {
  for (std::size_t i = 0; i < pairs; ++i) {
    luma[2 * i] = source[4 * i];
    luma[2 * i + 1] = source[4 * i + 2];
    u[2 * i] = u[2 * i + 1] = source[4 * i + 1];
    v[2 * i] = v[2 * i + 1] = source[4 * i + 3];
  }
}

void yuv_to_rgb(const std::uint8_t* luma, const std::uint8_t* u, const std::uint8_t* v,
                std::size_t width, YuvWeights weights, std::uint8_t* rgb) {
  convert_yuv(luma, u, v, width, weights, rgb);
}

}  // namespace sanderling::vision
