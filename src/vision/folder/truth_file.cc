// A line for each image: its name, and its class.
#include <algorithm>

#include "vision/folder/truth.h"
#include "vision/text_file.h"

namespace sanderling::vision {
namespace {

constexpr std::string_view kFieldBreaks = " \t,;:|";

struct Fields {
  std::string first;
  std::string_view rest;
};

std::string_view after_breaks(std::string_view text) {
  return trim(text.substr(std::min(text.find_first_not_of(kFieldBreaks), text.size())));
}

/// A field in quotes, within which a quote is doubled.
std::optional<Fields> split_quoted(std::string_view text) {
  if (!text.starts_with('"') && !text.starts_with('\'')) return std::nullopt;
  std::string field;
  for (std::size_t i = 1; i < text.size(); ++i) {
    if (text[i] == text[0] && (++i == text.size() || text[i] != text[0]))
      return Fields{std::move(field), after_breaks(text.substr(i))};
    field += text[i];
  }
  return std::nullopt;
}

Fields split_at(std::string_view text, std::size_t position) {
  position = std::min(position, text.size());
  return {std::string(trim(text.substr(0, position))), after_breaks(text.substr(position))};
}

/// Names may hold spaces and commas, so the surest end of one is its extension.
std::size_t end_of_image_name(std::string_view text) {
  for (std::size_t dot = text.find('.'); dot != kNotFound; dot = text.find('.', dot + 1)) {
    const std::string_view extension = text.substr(dot, sizeof(".jpeg"));
    const std::size_t length = std::min(extension.find_first_of(kFieldBreaks), extension.size());
    if (has_image_extension(extension.substr(0, length))) return dot + length;
  }
  return kNotFound;
}

Fields split_row(std::string_view row) {
  if (std::optional<Fields> quoted = split_quoted(row)) return std::move(*quoted);
  const std::size_t name_end = end_of_image_name(row);
  const bool starts_with_class =
      name_end == row.size() || (name_end + 1 == row.size() && row.ends_with('"'));
  if (name_end != kNotFound && !starts_with_class) return split_at(row, name_end);
  for (const char column_break : {'\t', ';', ','}) {
    if (row.find(column_break) != kNotFound) return split_at(row, row.find(column_break));
  }
  return split_at(row, starts_with_class ? row.find(' ') : row.rfind(' '));
}

/// Further columns are ignored. A label that looks like a number is still a label.
std::optional<std::int64_t> find_class(std::string_view text, const ClassFinder& finder) {
  const std::optional<Fields> quoted = split_quoted(text);
  const std::string column =
      quoted ? quoted->first : split_at(text, text.find_first_of(kColumnBreaks)).first;
  if (const auto named = finder.by_name(text)) return named;
  if (const auto named = finder.by_name(column)) return named;
  const auto [number, rest] = split_at(column, column.find(' '));
  const std::optional<std::int64_t> index = finder.by_number(number);
  return rest.empty() || !finder.has_labels() || finder.by_name(rest) == index ? index
                                                                               : std::nullopt;
}

std::string normal_path(std::string name) {
  std::ranges::replace(name, '\\', '/');
  return std::filesystem::path(name).lexically_normal().generic_string();
}

/// Empty for a title or a header, which has no image and no class and comes before every other row.
std::optional<TruthRow> parse_row(std::string_view row, bool may_be_title,
                                  const ClassFinder& finder) {
  const Fields fields = split_row(row);
  std::string image = fields.first;
  std::string name(fields.rest);
  if (const std::string last = split_quoted(name).value_or(Fields{name}).first;
      !has_image_extension(image) && has_image_extension(last))
    name = std::exchange(image, last);
  if (const std::optional<std::int64_t> index = find_class(name, finder))
    return TruthRow{normal_path(image), *index};
  if (row.starts_with('#') || (may_be_title && !has_image_extension(image))) return std::nullopt;
  if (name.empty())
    fail(ErrorCode::kInvalidFile, "'{:.60}' needs an image's name and a class", row);
  fail(ErrorCode::kInvalidFile, "'{:.60}' is not a class number{}", name,
       finder.has_labels() ? " or a label" : ", and there are no labels");
}

}  // namespace

std::vector<TruthRow> parse_truth(std::string_view text, const ClassFinder& finder) {
  std::vector<TruthRow> rows;
  std::size_t line = 0;
  for (const std::string_view untrimmed : split_lines(text)) {
    ++line;
    const std::string_view row = trim(untrimmed);
    if (row.find_first_not_of("\", \t;") == kNotFound || row.starts_with("# ")) continue;
    std::optional<TruthRow> parsed = explained(
        fmt::format("line {}", line), [&] { return parse_row(row, rows.empty(), finder); });
    if (!parsed) continue;
    parsed->line = line;
    rows.push_back(std::move(*parsed));
  }
  if (rows.empty()) fail(ErrorCode::kInvalidFile, "no line has an image's name and a class");
  return rows;
}

}  // namespace sanderling::vision
