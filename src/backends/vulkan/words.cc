#include "backends/vulkan/words.h"

#include <algorithm>
#include <cstring>

#include "base/tensor.h"

namespace sanderling::vulkan {
namespace {

void copy_in_pieces(void* to, const void* from, std::int64_t bytes, const Stop& stop) {
  constexpr std::int64_t kPiece = 1 << 20;
  for (std::int64_t done = 0; done < bytes; done += kPiece) {
    stop.check();
    std::memcpy(static_cast<std::byte*>(to) + done, static_cast<const std::byte*>(from) + done,
                std::min(kPiece, bytes - done));
  }
}

}  // namespace

void to_device_words(DType dtype, std::int64_t count, const std::byte* elements,
                     std::uint32_t* words, const Stop& stop) {
  if (dtype != DType::kBool)
    return copy_in_pieces(words, elements, byte_count(dtype, {&count, 1}), stop);
  Poller poller(stop);
  for (std::int64_t i = 0; i < count; ++i, poller.poll())
    words[i] = elements[i] != std::byte{0} ? 1 : 0;
}

void from_device_words(DType dtype, std::int64_t count, const std::uint32_t* words,
                       std::byte* elements, const Stop& stop) {
  if (dtype != DType::kBool)
    return copy_in_pieces(elements, words, byte_count(dtype, {&count, 1}), stop);
  Poller poller(stop);
  for (std::int64_t i = 0; i < count; ++i, poller.poll())
    elements[i] = static_cast<std::byte>(words[i]);
}

}  // namespace sanderling::vulkan
