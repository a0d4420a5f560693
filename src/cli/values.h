/// The values of options, as people type them. A bad one throws an Error that names `option`.
#pragma once

#include <sanderling/tensor.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace sanderling::cli {

/// A whole number, 0 or more.
int parse_count(std::string_view option, std::string_view text);

/// Empty text gives nothing.
std::optional<double> parse_real(std::string_view option, std::string_view text);

/// "1,2,3", "1 2 3" or "[1, 2, 3]". Empty text gives no numbers.
std::vector<float> parse_numbers(std::string_view option, std::string_view text);

/// "1x3x224x224" or "[1,3,224,224]".
Shape parse_shape(std::string_view option, std::string_view text);

/// "50ms" or "1.5s". A bare number is in seconds.
std::chrono::nanoseconds parse_duration(std::string_view option, std::string_view text);

/// "64MiB", "1.5 GB" or "512k". A bare number is in bytes, and a lone letter is a power of 1024.
std::int64_t parse_size(std::string_view option, std::string_view text);

}  // namespace sanderling::cli
