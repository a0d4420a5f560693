#include "analysis/reports/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace sanderling::reports {
namespace {

constexpr std::size_t kGap = 2;

std::string printable(std::string_view text) {
  // fmt's escapes serve, but it also adds quotes, and escapes quotes and backslashes.
  const std::string quoted = fmt::format("{:?}", text);
  std::string result;
  for (std::size_t i = 1; i + 1 < quoted.size(); ++i) {
    if (quoted[i] == '\\' && (quoted[i + 1] == '\\' || quoted[i + 1] == '"')) ++i;
    result += quoted[i];
  }
  return result;
}

/// In a terminal's columns, which fmt tells by how little it pads. No text is wider than its bytes.
std::size_t width_of(std::string_view text) {
  return text.empty() ? 0 : 2 * text.size() - fmt::formatted_size("{:{}}", text, text.size());
}

/// Keeps both ends, since names tend to share their beginnings.
std::string shortened(std::string_view text, std::size_t width) {
  if (width_of(text) <= width) return std::string(text);
  const auto is_inside_letter = [&](std::size_t place) { return (text[place] & 0xC0) == 0x80; };
  constexpr std::string_view kCut = "...";
  const std::size_t kept = width - kCut.size();
  std::size_t head = kept / 3;
  std::size_t tail = text.size() - (kept - head);
  while (head > 0 && is_inside_letter(head)) --head;
  while (tail < text.size() && is_inside_letter(tail)) ++tail;
  return fmt::format("{}{}{}", text.substr(0, head), kCut, text.substr(tail));
}

}  // namespace

std::string paragraph(std::string_view text, std::size_t indent) {
  std::string result;
  std::size_t column = 0;
  for (const std::string& word : split(printable(text), " ")) {
    const std::size_t width = width_of(word);
    if (column > 0 && column + 1 + width > kTerminalWidth) {
      result += '\n';
      column = 0;
    }
    const std::size_t spaces = column == 0 ? indent : 1;
    result.append(spaces, ' ').append(word);
    column += spaces + width;
  }
  return result.empty() ? result : result + '\n';
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string percent(double share) {
  return share > 0 && share < 0.0005 ? "<0.1%" : fmt::format("{:.1f}%", 100 * share);
}

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {}

void Table::add(std::vector<std::string> cells) {
  for (std::string& cell : cells) cell = printable(cell);
  rows_.push_back(std::move(cells));
}

std::vector<std::size_t> Table::widths() const {
  std::vector<std::size_t> widths(columns_.size());
  std::size_t total = 0;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    for (const std::vector<std::string>& row : rows_)
      widths[i] = std::max(widths[i], width_of(row[i]));
    if (widths[i] == 0) continue;
    widths[i] = std::clamp(widths[i], columns_[i].title.size(), kTerminalWidth);
    total += kGap + widths[i];
  }
  constexpr std::size_t kNarrowestName = 12;
  for (; total > kTerminalWidth; --total) {
    std::size_t* widest = nullptr;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].kind == kName && widths[i] > (widest ? *widest : kNarrowestName))
        widest = &widths[i];
    }
    if (!widest) break;
    --*widest;
  }
  return widths;
}

std::string Table::line(const std::vector<std::string>& cells,
                        const std::vector<std::size_t>& widths) const {
  std::string text;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (widths[i] == 0) continue;
    text.append(kGap, ' ');
    text += columns_[i].kind == kNumber
                ? fmt::format("{:>{}}", cells[i], widths[i])
                : fmt::format("{:<{}}", shortened(cells[i], widths[i]), widths[i]);
  }
  return text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
}

std::string Table::text(std::string_view heading) const {
  if (rows_.empty()) return {};
  const std::vector<std::size_t> column_widths = widths();
  std::vector<std::string> titles;
  for (const Column& column : columns_) titles.push_back(column.title);
  std::string text = '\n' + paragraph(heading) + line(titles, column_widths);
  for (const std::vector<std::string>& row : rows_) text += line(row, column_widths);
  return text;
}

}  // namespace sanderling::reports
