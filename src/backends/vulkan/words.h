/// Copying elements between the host's form and a device's. See shaders/interface.h.
#pragma once

#include <sanderling/tensor.h>

#include <cstdint>

#include "base/stop.h"

namespace sanderling::vulkan {

void to_device_words(DType dtype, std::int64_t count, const std::byte* elements,
                     std::uint32_t* words, const Stop& stop);
void from_device_words(DType dtype, std::int64_t count, const std::uint32_t* words,
                       std::byte* elements, const Stop& stop);

}  // namespace sanderling::vulkan
