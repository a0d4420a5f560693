/// The limits that docs/limits.md states.
#pragma once

#include <cstdint>

namespace sanderling {

inline constexpr int kMaxRank = 16;
/// Bounds a tensor's elements, with empty dimensions counted as 1, so that strides cannot overflow.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 36;
/// Bounds a window's size, stride, dilation and padding along one axis.
inline constexpr std::int64_t kMaxWindow = std::int64_t{1} << 24;
/// Bounds the bytes of text in one tensor of strings that we make.
inline constexpr std::int64_t kMaxText = std::int64_t{1} << 30;
/// Bounds the sum of Task::table_bytes over the steps that are bound together.
inline constexpr std::int64_t kMaxTableBytes = std::int64_t{1} << 29;
inline constexpr std::int64_t kMaxNodes = 2'000'000;
/// Bounds subgraphs, functions and deferred parts inside one another, and so the stack.
inline constexpr int kMaxNesting = 64;

}  // namespace sanderling
