#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

namespace sanderling::vision {

/// Changes only ASCII letters.
inline std::string lower_case(std::string_view text) {
  std::string lowered(text);
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lowered;
}

/// In any case. `words` are in lower case.
inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::count(words, lower_case(word)) > 0;
}

}  // namespace sanderling::vision
