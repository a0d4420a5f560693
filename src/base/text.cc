#include "base/text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"

namespace sanderling {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  const auto lower = [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
  };
  return std::ranges::any_of(words, [&](std::string_view other) {
    return std::ranges::equal(word, other, {}, lower, lower);
  });
}

int choose(std::string_view option, std::string_view value,
           std::initializer_list<std::string_view> choices) {
  const auto* found = std::ranges::find_if(
      choices, [&](std::string_view choice) { return is_one_of(value, {choice}); });
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  fail(ErrorCode::kInvalidArgument, "unknown {} '{}'; the choices are {}", option, value,
       fmt::format("{}", fmt::join(choices, ", ")));
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    words.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

std::string value_for(std::string_view name, std::string_view list) {
  if (list.find(':') == std::string_view::npos) return std::string(list);
  for (const std::string& entry : split(list, ", ")) {
    const std::size_t colon = entry.rfind(':');
    if (colon != std::string::npos && entry.substr(0, colon) == name)
      return entry.substr(colon + 1);
  }
  return {};
}

}  // namespace sanderling
