#include "vision/text_file.h"

#include <iconv.h>

#include <algorithm>
#include <charconv>

#include "vision/read_file.h"

namespace sanderling::vision {
namespace {

/// Leaves the first line empty, so that lines keep their numbers.
std::string_view without_code_fence(std::string_view text) {
  constexpr std::string_view kFence = "```";
  const std::string_view fenced = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
  const std::size_t start = fenced.find_first_of("\r\n");
  if (start == kNotFound || !fenced.starts_with(kFence) || !fenced.ends_with(kFence)) return text;
  return fenced.substr(start, fenced.size() - kFence.size() - start);
}

}  // namespace

std::string read_text(const std::filesystem::path& path, std::size_t max_mebibytes) {
  std::string bytes = read_file(path, max_mebibytes);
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
  const std::size_t mark = text.starts_with("\uFEFF") ? 3 : 0;
  return std::string(without_code_fence(std::string_view(text).substr(mark)));
}

std::vector<std::string_view> split_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  return lines;
}

// DOS ends a file with 0x1A.
std::string_view trim(std::string_view text) {
  for (std::size_t before = kNotFound; text.size() != before;) {
    before = text.size();
    for (const std::string_view filler : {" ", "\t", ",", ";", "\u00A0", "\uFEFF", "\x1A"}) {
      if (text.starts_with(filler)) text.remove_prefix(filler.size());
      if (text.ends_with(filler)) text.remove_suffix(filler.size());
    }
  }
  return text;
}

std::optional<std::size_t> to_number(std::string_view digits) {
  std::size_t number = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  if (error != std::errc() || stop != end) return std::nullopt;
  return number;
}

}  // namespace sanderling::vision
