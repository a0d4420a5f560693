#pragma once

#include <string>
#include <string_view>

namespace sanderling::reports {

/// A JSON string in ASCII, with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

}  // namespace sanderling::reports
