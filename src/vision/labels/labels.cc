#include "vision/labels/labels.h"

#include <iconv.h>

#include <algorithm>

#include "vision/read_file.h"
#include "vision/text.h"

namespace sanderling::vision {
namespace {

constexpr std::size_t kMaxFileMebibytes = 16;
constexpr std::size_t kImageNetClasses = 1000;

/// From UTF-8, or from UTF-16 with its byte-order mark.
std::string to_utf8(std::string bytes) {
  const bool is_utf16 = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  std::string text(2 * bytes.size(), '\0');
  char* source = bytes.data();
  char* target = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", is_utf16 ? "UTF-16" : "UTF-8");
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    iconv(converter, &source, &unread, &target, &room);
    iconv_close(converter);
  }
  text.resize(text.size() - room);
  const std::size_t end = std::min(text.find('\0'), text.size());
  if (unread > 0 || end < text.size()) {
    fail(ErrorCode::kInvalidFile, "line {} is not UTF-8 text; save the file as UTF-8",
         std::ranges::count(text.substr(0, end), '\n') + 1);
  }
  return text.starts_with("\uFEFF") ? text.substr(3) : text;
}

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
  const std::string text = to_utf8(read_file(path, kMaxFileMebibytes));
  Labels labels =
      is_json(text) ? parse_json_labels(text) : parse_text_labels(text, classes, notices);
  if (labels.empty()) fail(ErrorCode::kInvalidFile, "it holds no labels");
  return labels;
}

bool is_background(std::string_view name) {
  return is_one_of(name, {"background", "__background__", "_background_", "dummy", "???"});
}

/// Some models and lists put a background class before the real ones, and some do not.
Labels align(Labels labels, std::size_t classes, Notices& notices) {
  if (labels.size() == classes) return labels;
  const std::string counts = fmt::format("{} labels for {} classes", labels.size(), classes);
  const bool starts_with_background = is_background(labels.front());
  const bool is_imagenet = std::min(labels.size(), classes) == kImageNetClasses;
  // A list that ends with its background, or has one and is still short, would be shifted wrongly.
  if (labels.size() == classes + 1 &&
      (starts_with_background || (is_imagenet && !is_background(labels.back())))) {
    notices.push_back(
        fmt::format("there are {}; the first, '{}', is left out as a background class", counts,
                    labels.front()));
    labels.erase(labels.begin());
    return labels;
  }
  if (labels.size() + 1 == classes && is_imagenet && !starts_with_background) {
    notices.push_back(fmt::format("there are {}; class 0 is taken to be the background", counts));
    labels.insert(labels.begin(), "background");
    return labels;
  }
  fail(ErrorCode::kInvalidArgument, "there are {}; the first is '{:.60}' and the last '{:.60}'",
       counts, labels.front(), labels.back());
}

}  // namespace

Labels choose_labels(const Metadata& metadata, const ClassifierOptions& options,
                     std::size_t classes, Notices& notices) {
  const std::filesystem::path& path = options.labels_file;
  if (!path.empty() && !options.labels.empty()) {
    fail(ErrorCode::kInvalidArgument, "give labels or labels_file, not both");
  }
  if (!options.labels.empty()) return align(options.labels, classes, notices);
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
    labels.push_back(std::move(entry.name));
    ++expected;
  }
  return labels;
}

}  // namespace sanderling::vision
