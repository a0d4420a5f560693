#include "formats/model_info.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/text.h"
#include "formats/refusals.h"

namespace sanderling::formats {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";

/// The words of the text, in capitals, with one space between them.
std::string keyword(std::string_view text) {
  std::string result;
  for (const std::string& word : sanderling::split(text, kSpaces))
    result += (result.empty() ? "" : " ") + word;
  for (char& letter : result) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return result;
}

std::vector<std::string> parse_labels(std::string_view text) {
  std::vector<std::string> labels = sanderling::split(text, kSpaces);
  for (std::string& label : labels) std::ranges::replace(label, '_', ' ');
  return labels;
}

/// Takes "1 2 3" and "[1, 2, 3]". A comma between digits could be a decimal one, so it is an error.
std::vector<float> parse_numbers(std::string_view text) {
  std::vector<float> numbers;
  for (std::string word : sanderling::split(text, " \t\r\n[]()")) {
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

float parse_one_number(std::string_view text) {
  const std::vector<float> numbers = parse_numbers(text);
  require(numbers.size() == 1, "'{}' is not one number", text);
  return numbers[0];
}

/// Writers leave a size that is not set as 0 or less.
std::optional<int> parse_size(std::string_view text) {
  const float number = parse_one_number(text);
  require(number == std::floor(number) && number < 1e9F, "'{}' is not a whole number", text);
  return number > 0 ? std::optional(static_cast<int>(number)) : std::nullopt;
}

bool parse_truth(std::string_view text) {
  const std::string word = keyword(text);
  if (is_one_of(word, {"true", "yes", "1"})) return true;
  require(is_one_of(word, {"false", "no", "0"}), "'{}' is not True or False", text);
  return false;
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
  // The keys describe a pipeline that starts from BGR images.
  if (key == "reverse_input_channels") metadata.channel_order = parse_truth(value) ? "RGB" : "BGR";
  if (key == "layout") metadata.layout = keyword(value_for(first_input, value));
  if (key == "resize_type") metadata.resize = parse_resize(value);
  if (key == "pad_value") metadata.pad_value = parse_size(value);
  if (key == "orig_width") metadata.width = parse_size(value);
  if (key == "orig_height") metadata.height = parse_size(value);
  if (key == "topk") metadata.top = parse_size(value);
  if (key == "multilabel") metadata.multi_label = parse_truth(value);
  if (key == "confidence_threshold") metadata.threshold = parse_one_number(value);
  if (key == "hierarchical") metadata.hierarchical = parse_truth(value);
}

}  // namespace

Metadata read_model_info(const std::map<std::string_view, std::string_view>& values,
                         std::string_view first_input) {
  Metadata metadata;
  bool is_embedded = false;
  for (const auto& [key, value] : values) {
    if (value.empty() || value == "None") continue;
    const auto read = [&] {
      read_property(key, value, first_input, metadata);
      if (key == "embedded_processing") is_embedded = parse_truth(value);
    };
    with_context(read, [&] { return fmt::format("metadata 'model_info {}'", key); });
  }
  // The graph then does for itself all that the keys describe.
  if (is_embedded) {
    metadata.mean = {0};
    metadata.std = {1};
    metadata.channel_order = "BGR";
    metadata.layout = "NHWC";
  }
  return metadata;
}

}  // namespace sanderling::formats
