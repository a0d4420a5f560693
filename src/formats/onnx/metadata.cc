#include "formats/onnx/metadata.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "formats/refusals.h"

namespace sanderling::onnx {
namespace {

using formats::require;

constexpr std::string_view kPrefix = "model_info ";
constexpr std::string_view kSpaces = " \t\r\n";

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> words;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    words.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return words;
}

/// The words of the text, in capitals, with one space between them.
std::string keyword(std::string_view text) {
  std::string result;
  for (const std::string& word : split(text, kSpaces)) result += (result.empty() ? "" : " ") + word;
  for (char& letter : result) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return result;
}

std::vector<std::string> parse_labels(std::string_view text) {
  std::vector<std::string> labels = split(text, kSpaces);
  for (std::string& label : labels) std::ranges::replace(label, '_', ' ');
  return labels;
}

/// Takes "1 2 3" and "[1, 2, 3]". A comma between digits could be a decimal one, so it is an error.
std::vector<float> parse_numbers(std::string_view text) {
  std::vector<float> numbers;
  for (std::string word : split(text, " \t\r\n[]()")) {
    if (word.ends_with(',')) word.pop_back();
    float number = 0;
    const char* end = word.data() + word.size();
    const auto [rest, error] = std::from_chars(word.data(), end, number);
    require(error == std::errc() && rest == end && std::isfinite(number),
            "'{}' is not a number; separate numbers with spaces", word);
    numbers.push_back(number);
  }
  return numbers;
}

std::vector<float> parse_divisors(std::string_view text) {
  std::vector<float> divisors = parse_numbers(text);
  require(std::ranges::count(divisors, 0.0F) == 0, "a value is zero");
  return divisors;
}

/// The properties describe a pipeline that starts from BGR images.
std::string parse_channel_order(std::string_view reverse) {
  const std::string word = keyword(reverse);
  if (word == "TRUE" || word == "YES" || word == "1") return "RGB";
  require(word == "FALSE" || word == "NO" || word == "0", "'{}' is not True or False", reverse);
  return "BGR";
}

/// Takes "NCHW", or a list by input such as "image:NCHW,mask:NHW".
std::string parse_layout(std::string_view text, std::string_view input) {
  for (const std::string& entry : split(text, ", ")) {
    const std::size_t colon = entry.rfind(':');
    if (colon == std::string::npos) return keyword(text);
    if (entry.substr(0, colon) == input) return keyword(entry.substr(colon + 1));
  }
  return {};
}

std::string parse_resize(std::string_view text) {
  const std::string word = keyword(text);
  if (word == "STANDARD") return "stretch";
  if (word == "CROP") return "crop";
  if (word == "FIT_TO_WINDOW") return "fit";
  require(word == "FIT_TO_WINDOW_LETTERBOX",
          "'{}' is not standard, crop, fit_to_window or fit_to_window_letterbox", text);
  return "letterbox";
}

void read_property(std::string_view key, std::string_view value, std::string_view first_input,
                   Metadata& metadata) {
  if (key == "labels") metadata.labels = parse_labels(value);
  if (key == "mean_values") metadata.mean = parse_numbers(value);
  if (key == "scale_values") metadata.std = parse_divisors(value);
  if (key == "reverse_input_channels") metadata.channel_order = parse_channel_order(value);
  if (key == "layout") metadata.layout = parse_layout(value, first_input);
  if (key == "resize_type") metadata.resize = parse_resize(value);
}

}  // namespace

Metadata read_metadata(std::span<const Property> properties, std::string_view first_input) {
  Metadata metadata;
  for (const Property& property : properties) {
    if (!property.key.starts_with(kPrefix) || property.value.empty()) continue;
    const std::string_view key = property.key.substr(kPrefix.size());
    with_context([&] { read_property(key, property.value, first_input, metadata); },
                 [&] { return fmt::format("metadata '{}'", property.key); });
  }
  return metadata;
}

}  // namespace sanderling::onnx
