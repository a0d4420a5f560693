#include "cli/terminal.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cwchar>
#include <cwctype>
#include <system_error>

namespace sanderling::cli {
namespace {

/// These make a terminal show the rest of the line in another order.
bool is_direction_control(wchar_t letter) {
  return (letter >= 0x202A && letter <= 0x202E) || (letter >= 0x2066 && letter <= 0x2069);
}

void print_message(std::string_view kind, std::string_view text) {
  print_aside(fmt::format("sanderling: {}: {}\n", kind, printable(text)));
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    std::mbstate_t state = {};
    wchar_t letter = 0;
    std::size_t length = std::mbrtowc(&letter, text.data(), text.size(), &state);
    if (length <= text.size() && std::iswprint(letter) != 0 && !is_direction_control(letter)) {
      result += text.substr(0, length);
    } else {
      length = 1;
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(length);
  }
  return result;
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return;
  }
  throw Error(ErrorCode::kFileAccess,
              "cannot write to standard output: " + std::generic_category().message(errno));
}

void print_notice(std::string_view text) { print_message("notice", text); }
void print_error(std::string_view text) { print_message("error", text); }

void print_aside(std::string_view text) {
  static_cast<void>(std::fwrite(text.data(), 1, text.size(), stderr));
}

void print_table(std::string_view alignments, const std::vector<std::vector<std::string>>& rows) {
  print(format_table(alignments, rows));
}

std::string format_table(std::string_view alignments,
                         const std::vector<std::vector<std::string>>& rows) {
  // A longer cell pushes its own row along, and leaves the others alone.
  constexpr std::size_t kMaxWidth = 48;
  std::vector<std::size_t> widths(alignments.size());
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::clamp(printable(row[i]).size(), widths[i], kMaxWidth);
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += alignments[i] == '<' ? fmt::format("  {:<{}}", printable(row[i]), widths[i])
                                   : fmt::format("  {:>{}}", printable(row[i]), widths[i]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }
  return text;
}

std::string type_text(DType dtype, const Shape& shape) {
  return fmt::format("{}[{}]", to_string(dtype), fmt::join(shape, ","));
}

std::string type_text(const TensorInfo& info) {
  return info.has_rank ? type_text(info.dtype, info.shape)
                       : fmt::format("{}[...]", to_string(info.dtype));
}

}  // namespace sanderling::cli
