// Labels with a line for each class.
#include <algorithm>
#include <optional>
#include <set>

#include "vision/labels/labels.h"
#include "vision/text.h"
#include "vision/text_file.h"

namespace sanderling::vision {
namespace {

using Rows = std::vector<std::string_view>;

constexpr std::string_view kDigits = "0123456789";
/// What can stand between a number or an id and its name.
constexpr std::string_view kSeparators = " \t,;:|=";

std::string_view skip_quote(std::string_view text) {
  return text.substr(text.starts_with('"') || text.starts_with('\'') ? 1 : 0);
}

/// What follows the first field, of `length` bytes, and its separators. A quote that opens before
/// the field and does not close with it is kept.
std::optional<std::string> after_field(std::string_view text, std::size_t length) {
  std::string_view quote = text.substr(0, text.size() - skip_quote(text).size());
  std::string_view rest = skip_quote(text).substr(length);
  if (!quote.empty() && rest.starts_with(quote)) {
    rest.remove_prefix(1);
    quote = {};
  }
  if (rest.starts_with(". ")) rest.remove_prefix(1);
  const std::size_t size = rest.size();
  rest = trim(rest.substr(std::min(rest.find_first_not_of(kSeparators), size)));
  if (rest.empty() || rest.size() == size) return std::nullopt;
  return std::string(quote).append(rest);
}

/// Drops the quotes around the first column, or the opening one if they hold synonyms too.
std::string_view first_column(std::string_view text) {
  const std::string_view column = trim(text.substr(0, text.find_first_of(kColumnBreaks)));
  const std::string_view inside = skip_quote(column);
  if (inside.size() == column.size() || text.find(text[0], 1) == kNotFound) return column;
  if (inside.ends_with(text[0])) return trim(inside.substr(0, inside.size() - 1));
  return inside.find(text[0]) == kNotFound || text.ends_with(text[0]) ? trim(inside) : column;
}

std::string_view leading_digits(std::string_view text) {
  return text.substr(0, text.find_first_not_of(kDigits));
}

/// "7 hen", "7: hen" or "7,hen". A spreadsheet may write "7.0".
std::optional<NumberedName> number_then_name(std::string_view row) {
  const std::string_view digits = leading_digits(skip_quote(row));
  const bool has_point = skip_quote(row).substr(digits.size()).starts_with(".0");
  const std::optional<std::size_t> number = to_number(digits);
  const std::optional<std::string> rest = after_field(row, digits.size() + (has_point ? 2 : 0));
  if (!number || !rest) return std::nullopt;
  return NumberedName{*number, to_label(*rest)};
}

/// "hen,7" or "hen: 7". After a space alone, a number is part of the name.
std::optional<NumberedName> name_then_number(std::string_view row) {
  const std::size_t split = row.find_last_of(",;\t:");
  if (split == kNotFound) return std::nullopt;
  const std::optional<std::size_t> number = to_number(short_name(row.substr(split + 1)));
  if (!number) return std::nullopt;
  return NumberedName{*number, to_label(row.substr(0, split))};
}

/// Empty unless the rows are numbered. Then a few rows without a number are titles or notes: were
/// one a class, the numbers would have a gap or be too few.
template <typename Parse>
std::vector<NumberedName> parse_numbered(const Rows& rows, const Parse& parse) {
  constexpr std::size_t kMaxTitles = 5;
  std::vector<NumberedName> entries;
  std::set<std::string> names;
  for (const std::string_view row : rows) {
    if (std::optional<NumberedName> entry = parse(row)) {
      names.insert(entry->label.name);
      entries.push_back(std::move(*entry));
    }
  }
  if (rows.size() - entries.size() > std::min(kMaxTitles, entries.size() / 2)) return {};
  // In "1 star", "2 stars", "3 stars", "4 stars", the numbers are what tells the classes apart.
  if (names.size() * 2 <= entries.size()) return {};
  return entries;
}

bool is_heading(std::string_view row) {
  return row.starts_with('#') || row.starts_with("sep=") ||
         is_one_of(short_name(row), {"label", "labels", "name", "names", "class", "classes",
                                     "class name", "class_name", "category", "id", "index"});
}

/// A spreadsheet's empty row, or the name of a punctuation mark.
bool is_lone_separator(std::string_view row) { return row == "," || row == ";"; }

/// Blank lines at either end are left out.
Rows trimmed_lines(std::string_view text) {
  Rows lines;
  for (std::string_view line : split_lines(text)) {
    if (!is_lone_separator(line)) line = trim(line);
    if (!line.empty() || !lines.empty()) lines.push_back(line);
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

/// Makes a Python dictionary, with an entry on each line, into numbered rows.
void remove_braces(Rows& lines) {
  if (lines.size() < 2 || !lines.front().starts_with('{') || !lines.back().ends_with('}')) return;
  lines.front() = trim(lines.front().substr(1));
  lines.back() = trim(lines.back().substr(0, lines.back().size() - 1));
}

}  // namespace

std::string short_name(std::string_view text) {
  constexpr std::size_t kWordNetDigits = 8;
  std::string rest(trim(text));
  const std::string_view id = skip_quote(rest);
  if (id.starts_with('n') && leading_digits(id.substr(1)).size() == kWordNetDigits) {
    rest = after_field(rest, 1 + kWordNetDigits).value_or(rest);
  }
  const std::string_view name = first_column(rest);
  return std::string(name.empty() ? text : name);
}

Labels names_from_rows(const Rows& rows, std::size_t classes) {
  std::vector<NumberedName> entries = parse_numbered(rows, number_then_name);
  if (entries.empty()) entries = parse_numbered(rows, name_then_number);
  // In a list that fits, a number beyond its length is part of a name, such as "50 cents".
  const auto is_position = [&](const NumberedName& entry) { return entry.number <= classes; };
  if (!entries.empty() && (rows.size() != classes || std::ranges::all_of(entries, is_position))) {
    return sort_by_number(std::move(entries));
  }
  Labels labels(rows.size());
  std::ranges::transform(rows, labels.begin(), to_label);
  return labels;
}

Labels parse_text_labels(std::string_view text, std::size_t classes, Notices& notices) {
  Rows rows = trimmed_lines(text);
  const std::size_t line_count = rows.size();
  const auto blank = std::ranges::find(rows, std::string_view());
  if (line_count == classes && blank != rows.end() && !number_then_name(rows.back())) {
    fail(ErrorCode::kInvalidFile,
         "the empty line after '{:.60}' could be a class or a gap; name it or remove it",
         blank[-1]);
  }
  remove_braces(rows);
  std::erase(rows, std::string_view());
  // A class may be called ",", "#" or "label", so these go only while the list does not fit.
  if (rows.size() != classes) std::erase_if(rows, is_lone_separator);
  if (rows.size() != classes) rows.erase(rows.begin(), std::ranges::find_if_not(rows, is_heading));
  if (rows.size() != classes) std::erase_if(rows, [](auto row) { return row.starts_with("# "); });
  Labels labels = names_from_rows(rows, classes);
  if (labels.size() == classes && is_heading(labels[0].name)) {
    notices.push_back(
        fmt::format("the first label, '{}', looks like a heading, but is taken as class 0 since "
                    "the counts then match",
                    labels[0].name));
  }
  return labels;
}

}  // namespace sanderling::vision
