#include "cli/values.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>
#include <span>

#include "cli/terminal.h"

namespace sanderling::cli {
namespace {

std::string_view trim(std::string_view text, std::string_view fillers = " \t") {
  text.remove_prefix(std::min(text.find_first_not_of(fillers), text.size()));
  return text.substr(0, text.find_last_not_of(fillers) + 1);
}

template <typename Number>
std::optional<Number> to_number(std::string_view text) {
  text = trim(text);
  Number number = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool is_whole_text = result.ec == std::errc() && result.ptr == text.data() + text.size();
  return is_whole_text ? std::optional(number) : std::nullopt;
}

/// Empty if any item is not a number. Spaces separate the items if none of `separators` does.
template <typename Number>
std::vector<Number> to_list(std::string_view text, std::string_view separators) {
  text = trim(text, " \t[]()");
  if (text.find_first_of(separators) == std::string_view::npos) separators = " ";
  std::vector<Number> numbers;
  while (true) {
    const std::size_t end = text.find_first_of(separators);
    const std::optional<Number> number = to_number<Number>(text.substr(0, end));
    if (!number) return {};
    numbers.push_back(*number);
    if (end == std::string_view::npos) return numbers;
    text = trim(text.substr(end + 1));
  }
}

struct Unit {
  std::string_view name;
  double amount;
};

constexpr std::array<Unit, 9> kTimeUnits = {{{"ns", 1},
                                             {"us", 1e3},
                                             {"µs", 1e3},
                                             {"ms", 1e6},
                                             {"s", 1e9},
                                             {"", 1e9},
                                             {"m", 6e10},
                                             {"min", 6e10},
                                             {"h", 3.6e12}}};

constexpr auto kSizeUnits = std::to_array<Unit>({{"", 1},
                                                 {"b", 1},
                                                 {"kb", 1e3},
                                                 {"mb", 1e6},
                                                 {"gb", 1e9},
                                                 {"k", 0x1p10},
                                                 {"m", 0x1p20},
                                                 {"g", 0x1p30},
                                                 {"kib", 0x1p10},
                                                 {"mib", 0x1p20},
                                                 {"gib", 0x1p30}});

/// A number that is not negative, times its unit, rounded up. Any letter case will do.
std::optional<std::int64_t> to_quantity(std::string_view text, std::span<const Unit> units) {
  constexpr double kLargest = 3.2e18;  // A century of nanoseconds.
  const std::size_t split = text.find_last_of("0123456789.") + 1;
  const std::optional<double> number = to_number<double>(text.substr(0, split));
  std::string name(trim(text.substr(split)));
  for (char& letter : name) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  const auto unit = std::ranges::find(units, name, &Unit::name);
  if (!number || *number < 0 || unit == units.end()) return std::nullopt;
  return static_cast<std::int64_t>(std::ceil(std::min(*number * unit->amount, kLargest)));
}

}  // namespace

int parse_count(std::string_view option, std::string_view text) {
  const std::optional<int> count = to_number<int>(text);
  if (!count || *count < 0) refuse("{} takes a count, such as 2, not '{}'", option, text);
  return *count;
}

std::optional<double> parse_real(std::string_view option, std::string_view text) {
  if (text.empty()) return std::nullopt;
  double value = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || stop != text.end())
    refuse("{} takes a number such as 0.5, not '{}'", option, text);
  return value;
}

std::vector<float> parse_numbers(std::string_view option, std::string_view text) {
  std::vector<float> numbers = to_list<float>(text, ",");
  if (numbers.empty() && !text.empty()) {
    refuse("{} takes one number, or three such as 123.7,116.3,103.5, not '{}'", option, text);
  }
  return numbers;
}

Shape parse_shape(std::string_view option, std::string_view text) {
  Shape shape = to_list<std::int64_t>(text, "xX,");
  if (shape.empty() || std::ranges::min(shape) < 0) {
    refuse("{} takes sizes such as 1x3x224x224, not '{}'", option, text);
  }
  return shape;
}

std::chrono::nanoseconds parse_duration(std::string_view option, std::string_view text) {
  const std::optional<std::int64_t> time = to_quantity(text, kTimeUnits);
  if (!time) refuse("{} takes a time such as 500us, 50ms or 1.5s, not '{}'", option, text);
  return std::chrono::nanoseconds(*time);
}

std::int64_t parse_size(std::string_view option, std::string_view text) {
  const std::optional<std::int64_t> bytes = to_quantity(text, kSizeUnits);
  if (!bytes) refuse("{} takes a size such as 500kB, 64MiB or 2GB, not '{}'", option, text);
  return *bytes;
}

}  // namespace sanderling::cli
