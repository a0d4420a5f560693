#include "vision/labels/labels.h"

#include <algorithm>

#include "vision/text.h"
#include "vision/text_file.h"

namespace sanderling::vision {
namespace {

constexpr std::size_t kMaxFileMebibytes = 16;
constexpr std::size_t kImageNetClasses = 1000;

/// A text file may start with a name such as "[unknown]", or be a Python dictionary.
bool is_json(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  if (text.starts_with("//")) return true;
  const std::size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string_view::npos || (text[first] != '[' && text[first] != '{')) return false;
  const std::size_t second = text.find_first_not_of(kSpaces, first + 1);
  return second == std::string_view::npos || text.find_first_of("\"[]{}/", second) == second;
}

Labels read_labels(const std::filesystem::path& path, std::size_t classes, Notices& notices) {
  const std::string text = read_text(path, kMaxFileMebibytes);
  Labels labels =
      is_json(text) ? parse_json_labels(text) : parse_text_labels(text, classes, notices);
  if (labels.empty()) fail(ErrorCode::kInvalidFile, "it holds no labels");
  return labels;
}

/// Some models and lists put a background class before the real ones, and some do not.
ClassNames align(Labels labels, std::size_t classes, Notices& notices) {
  const int first = static_cast<int>(labels.front().number);
  if (labels.size() == classes) return {std::move(labels), first, -first};
  const std::string counts = fmt::format("{} labels for {} classes", labels.size(), classes);
  const bool starts_with_background = is_background(labels.front());
  const bool is_imagenet = std::min(labels.size(), classes) == kImageNetClasses;
  // A list that ends with its background, or has one and is still short, would be shifted wrongly.
  if (labels.size() == classes + 1 &&
      (starts_with_background || (is_imagenet && !is_background(labels.back())))) {
    notices.push_back(
        fmt::format("there are {}; the first, '{}', is left out as a background class", counts,
                    labels.front().name));
    labels.erase(labels.begin());
    return {std::move(labels), first, -1 - first};
  }
  if (labels.size() + 1 == classes && is_imagenet && !starts_with_background) {
    notices.push_back(fmt::format("there are {}; class 0 is taken to be the background", counts));
    labels.insert(labels.begin(), {"background"});
    return {std::move(labels), first, 1 - first};
  }
  std::string_view advice;
  if (labels.size() + 1 == classes && !starts_with_background)
    advice = ". If class 0 is a background class, start the list with 'background'";
  if (labels.size() == classes + 1) advice = ". Remove the one that is not a class";
  fail(ErrorCode::kInvalidArgument, "there are {}; the first is '{:.60}' and the last '{:.60}'{}",
       counts, labels.front().name, labels.back().name, advice);
}

}  // namespace

bool is_background(const Label& label) {
  return is_one_of(label.name, {"background", "__background__", "_background_", "dummy", "???"});
}

std::string ClassNames::name_of(std::int64_t index) const {
  return labels.empty() || labels[index].name.empty() ? std::to_string(index) : labels[index].name;
}

ClassNames choose_labels(const Metadata& metadata, const ClassifierOptions& options,
                         std::size_t classes, Notices& notices) {
  const std::filesystem::path& path = options.labels_file;
  if (!path.empty() && !options.labels.empty()) {
    fail(ErrorCode::kInvalidArgument, "give labels or labels_file, not both");
  }
  if (!options.labels.empty()) {
    Labels labels(options.labels.size());
    for (std::size_t i = 0; i < labels.size(); ++i) labels[i].name = options.labels[i];
    return align(std::move(labels), classes, notices);
  }
  if (!path.empty()) {
    return explained(fmt::format("cannot use the labels in '{}'", path.string()),
                     [&] { return align(read_labels(path, classes, notices), classes, notices); });
  }
  if (metadata.labels.empty()) return {};
  return explained("cannot use the model's own labels, so give others", [&] {
    const std::vector<std::string_view> rows(metadata.labels.begin(), metadata.labels.end());
    return align(names_from_rows(rows, classes), classes, notices);
  });
}

Labels sort_by_number(std::vector<NumberedName> entries) {
  std::ranges::sort(entries, {}, &NumberedName::number);
  Labels labels;
  std::size_t expected = !entries.empty() && entries[0].number == 1 ? 1 : 0;
  for (NumberedName& entry : entries) {
    if (entry.number < expected) {
      fail(ErrorCode::kInvalidFile, "two labels have the number {}", entry.number);
    }
    if (entry.number > expected)
      fail(ErrorCode::kInvalidFile, "no label has the number {}", expected);
    entry.label.number = entry.number;
    labels.push_back(std::move(entry.label));
    ++expected;
  }
  return labels;
}

}  // namespace sanderling::vision
