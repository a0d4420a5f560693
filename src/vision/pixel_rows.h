/// Loops over one row of pixels. No source may overlap a target.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sanderling::vision {

void bgr_to_rgb(const std::uint8_t* source, std::size_t width, std::uint8_t* rgb);
void rgba_to_rgb(const std::uint8_t* source, std::size_t width, std::uint8_t* rgb);
void bgra_to_rgb(const std::uint8_t* source, std::size_t width, std::uint8_t* rgb);
void grey_to_rgb(const std::uint8_t* source, std::size_t width, std::uint8_t* rgb);

/// These write each chroma sample twice, once for each pixel of its pair.
void repeat_samples(const std::uint8_t* source, std::size_t pairs, std::uint8_t* target);
void split_pairs(const std::uint8_t* source, std::size_t pairs, std::uint8_t* first,
                 std::uint8_t* second);
void split_yuyv(const std::uint8_t* source, std::size_t pairs, std::uint8_t* luma, std::uint8_t* u,
                std::uint8_t* v);

/// In fixed point, but for the level of black.
struct YuvWeights {
  static constexpr int kBits = 16;
  int black;
  int luma;
  int red_from_v;
  int green_from_u;
  int green_from_v;
  int blue_from_u;
};

void yuv_to_rgb(const std::uint8_t* luma, const std::uint8_t* u, const std::uint8_t* v,
                std::size_t width, YuvWeights weights, std::uint8_t* rgb);

}  // namespace sanderling::vision
