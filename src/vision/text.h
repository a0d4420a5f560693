#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

#include "vision/messages.h"

namespace sanderling::vision {

/// Ignores the case of ASCII letters.
inline bool same_word(std::string_view a, std::string_view b) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter + 32 : letter;
  };
  return std::ranges::equal(a, b, {}, lower, lower);
}

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view other) { return same_word(word, other); });
}

/// The position of an option's value among its choices. Throws kInvalidArgument, listing them.
inline int choose(std::string_view option, std::string_view value,
                  std::initializer_list<std::string_view> choices) {
  int position = 0;
  for (const std::string_view choice : choices) {
    if (same_word(value, choice)) return position;
    ++position;
  }
  fail(ErrorCode::kInvalidArgument, "unknown {} '{}'; the choices are {}", option, value,
       fmt::join(choices, ", "));
}

}  // namespace sanderling::vision
