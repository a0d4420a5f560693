#include "formats/openvino/attributes.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "formats/refusals.h"

namespace sanderling::openvino {
namespace {

constexpr std::string_view kListSeparators = ", \t\r\n[]";

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

template <typename Number>
Number parse_number(std::string_view text, std::string_view role) {
  Number number = 0;
  const char* end = text.data() + text.size();
  const auto [rest, error] = std::from_chars(text.data(), end, number);
  formats::require(error == std::errc() && rest == end, "'{:.100}' is not a valid {}", text, role);
  return number;
}

float to_float(double number) {
  // Writers round the greatest float up in its last printed digit.
  constexpr double kGreatest = std::numeric_limits<float>::max();
  if (std::abs(number) > kGreatest * 1.00001) return number > 0 ? INFINITY : -INFINITY;
  return static_cast<float>(std::clamp(number, -kGreatest, kGreatest));
}

}  // namespace

std::string_view Attributes::text(std::string_view name,
                                  std::optional<std::string_view> fallback) const {
  const auto entry = std::ranges::find(entries_, name, &Entry::name);
  if (entry != entries_.end()) {
    entry->was_read = true;
    if (const std::string_view given = trimmed(entry->text); !given.empty()) return given;
  }
  formats::require(fallback.has_value(), "attribute '{}' is missing", name);
  return *fallback;
}

std::int64_t Attributes::integer(std::string_view name,
                                 std::optional<std::int64_t> fallback) const {
  return fallback && !has(name) ? *fallback : parse_number<std::int64_t>(text(name), name);
}

float Attributes::real(std::string_view name, std::optional<float> fallback) const {
  return fallback && !has(name) ? *fallback : to_float(precise_real(name));
}

double Attributes::precise_real(std::string_view name) const {
  return parse_number<double>(text(name), name);
}

bool Attributes::flag(std::string_view name, bool fallback) const {
  const std::string_view word = text(name, fallback ? "1" : "0");
  if (is_one_of(word, {"true", "1"})) return true;
  formats::require(is_one_of(word, {"false", "0"}), "{} is '{}', not true or false", name, word);
  return false;
}

Integers Attributes::integers(std::string_view name, Integers fallback) const {
  if (!has(name)) return fallback;
  Integers numbers;
  for (const std::string& word : split(text(name), kListSeparators))
    numbers.push_back(parse_number<std::int64_t>(word, name));
  return numbers;
}

std::vector<float> Attributes::reals(std::string_view name) const {
  std::vector<float> numbers;
  for (const std::string& word : split(text(name, ""), kListSeparators))
    numbers.push_back(to_float(parse_number<double>(word, name)));
  return numbers;
}

std::optional<Shape> Attributes::shape(std::string_view name) const {
  Shape sizes;
  for (const std::string& word : split(text(name, ""), kListSeparators)) {
    if (word == "...") return std::nullopt;
    sizes.push_back(parse_size(word));
  }
  return sizes;
}

void Attributes::ignore(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) has(name);
}

void Attributes::refuse_unread() const {
  for (const Entry& entry : entries_)
    formats::support(entry.was_read || entry.text.empty(), "attribute '{}'", entry.name);
}

std::int64_t parse_size(std::string_view text) {
  text = trimmed(text);
  if (text == "?" || text.find("..") != text.npos) return -1;
  const auto size = parse_number<std::int64_t>(text, "size");
  formats::require(size >= -1, "a size is {}", size);
  return size;
}

}  // namespace sanderling::openvino
