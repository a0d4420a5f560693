// A line for each image: its name, and its class.
#include <algorithm>
#include <tuple>
#include <utility>

#include "vision/folder/truth.h"
#include "vision/text.h"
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

/// For a column that need not hold a class.
std::optional<std::int64_t> class_if_any(std::string_view column, const ClassFinder& finder) {
  try {
    const std::optional<std::int64_t> named = finder.by_name(column);
    return named ? named : finder.by_number(column);
  } catch (const Error&) {
    return std::nullopt;
  }
}

Fields split_column(std::string_view text, std::string_view breaks) {
  return split_quoted(text).value_or(split_at(text, text.find_first_of(breaks)));
}

/// Nothing says which column is the class, so no other may name a different one.
void check_further_columns(const Fields& columns, std::int64_t index, const ClassFinder& finder) {
  for (std::string_view rest = columns.rest; !rest.empty();) {
    if (class_if_any(rest, finder) == index) return;  // A label with its synonyms.
    const Fields next = split_column(rest, finder.has_labels() ? kColumnBreaks : kFieldBreaks);
    if (class_if_any(next.first, finder).value_or(index) != index) {
      fail(ErrorCode::kInvalidFile,
           "'{:.60}' and '{:.60}' could each be the class; keep one column, or add a header row "
           "that calls it 'label'",
           columns.first, next.first);
    }
    rest = next.rest;
  }
}

/// A label that looks like a number is still a label.
std::optional<std::int64_t> find_class(std::string_view text, const ClassFinder& finder) {
  if (const auto named = finder.by_name(text)) return named;
  const Fields columns = split_column(text, finder.has_labels() ? kColumnBreaks : " \t,;");
  std::optional<std::int64_t> index = finder.by_name(columns.first);
  if (!index) {
    const auto [number, label] = split_at(columns.first, columns.first.find(' '));
    index = finder.by_number(number);
    if (!label.empty() && finder.has_labels() && finder.by_name(label) != index)
      return std::nullopt;
  }
  if (index) check_further_columns(columns, *index, finder);
  return index;
}

[[noreturn]] void refuse_class(std::string_view name, const ClassFinder& finder) {
  fail(ErrorCode::kInvalidFile, "'{:.60}' is not a class number{}", name,
       finder.has_labels() ? " or a label" : ", and there are no labels");
}

std::string normal_path(std::string name) {
  std::ranges::replace(name, '\\', '/');
  return std::filesystem::path(name).lexically_normal().generic_string();
}

/// Empty for a comment.
std::optional<TruthRow> parse_row(std::string_view row, const ClassFinder& finder) {
  const Fields fields = split_row(row);
  std::string image = fields.first;
  std::string name(fields.rest);
  if (const std::string last = split_quoted(name).value_or(Fields{name}).first;
      !has_image_extension(image) && has_image_extension(last))
    name = std::exchange(image, last);
  if (const std::optional<std::int64_t> index = find_class(name, finder))
    return TruthRow{normal_path(image), *index};
  if (row.starts_with('#')) return std::nullopt;
  if (name.empty())
    fail(ErrorCode::kInvalidFile, "'{:.60}' needs two columns: an image's name and a class", row);
  refuse_class(name, finder);
}

/// As in CSV. Empty cells count, but for those at the end.
std::vector<std::string> split_cells(std::string_view line, char separator) {
  std::vector<std::string> cells(1);
  bool is_quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (is_quoted && line.substr(i).starts_with("\"\"")) {
      cells.back() += line[++i];
    } else if (line[i] == '"' && (is_quoted || trim(cells.back()).empty())) {
      is_quoted = !is_quoted;
    } else if (line[i] == separator && !is_quoted) {
      cells.emplace_back();
    } else {
      cells.back() += line[i];
    }
  }
  for (std::string& cell : cells) cell = std::string(trim(cell));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

bool is_class_heading(std::string_view cell) {
  return is_one_of(loose_form(cell),
                   {"label", "labels", "label id", "label name", "class", "class id", "class index",
                    "class name", "classname", "category", "category id", "truth", "ground truth",
                    "target", "synset", "wnid"});
}

bool is_image_heading(std::string_view cell) {
  return is_one_of(loose_form(cell), {"file", "filename", "file name", "filepath", "file path",
                                      "path", "image", "image id", "image name", "image path"});
}

/// Three or more columns, whose header says which of them hold the class.
class Table {
 public:
  static std::optional<Table> from_header(std::string_view line) {
    for (const char separator : kColumnBreaks) {
      std::vector<std::string> headings = split_cells(line, separator);
      if (headings.size() > 2 && std::ranges::any_of(headings, is_class_heading))
        return Table(std::move(headings), separator);
    }
    return std::nullopt;
  }

  TruthRow parse(std::string_view line, const ClassFinder& finder) const {
    std::vector<std::string> cells = split_cells(line, separator_);
    if (cells.size() > headings_.size()) {
      fail(ErrorCode::kInvalidFile,
           "it has {} columns, and the header {}; quote text that holds '{}'", cells.size(),
           headings_.size(), separator_);
    }
    cells.resize(headings_.size());
    const auto named = std::ranges::find_if(cells, has_image_extension);
    const std::string& image = named != cells.end() ? *named : cells[image_column_];
    if (image.empty()) fail(ErrorCode::kInvalidFile, "no column has an image's name");
    return {normal_path(image), class_in(cells, finder)};
  }

 private:
  Table(std::vector<std::string> headings, char separator)
      : headings_(std::move(headings)), separator_(separator) {
    const auto image = std::ranges::find_if(headings_, is_image_heading);
    if (image != headings_.end()) image_column_ = image - headings_.begin();
  }

  /// A number may stand beside its name, and then they must agree.
  std::int64_t class_in(const std::vector<std::string>& cells, const ClassFinder& finder) const {
    std::optional<std::int64_t> index;
    std::string_view chosen;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (!is_class_heading(headings_[i]) || cells[i].empty()) continue;
      const std::optional<std::int64_t> found = class_if_any(cells[i], finder);
      if (index && found && found != index)
        fail(ErrorCode::kInvalidFile, "'{:.60}' and '{:.60}' are different classes", chosen,
             cells[i]);
      if (!index) std::tie(index, chosen) = std::pair(found, std::string_view(cells[i]));
    }
    if (chosen.empty()) {
      fail(ErrorCode::kInvalidFile, "the column '{}' is empty",
           *std::ranges::find_if(headings_, is_class_heading));
    }
    if (!index) index = find_class(chosen, finder);
    if (!index) refuse_class(chosen, finder);
    return *index;
  }

  std::vector<std::string> headings_;
  char separator_;
  std::size_t image_column_ = 0;
};

bool names_an_image_file(std::string_view line) {
  std::string unquoted(line);
  std::ranges::replace_if(
      unquoted, [](char letter) { return letter == '"' || letter == '\''; }, ' ');
  return end_of_image_name(unquoted) != kNotFound;
}

bool is_blank_or_comment(std::string_view row) {
  return row.find_first_not_of("\", \t;") == kNotFound || row.starts_with("# ");
}

class TruthParser {
 public:
  explicit TruthParser(const ClassFinder& finder) : finder_(finder) {}

  std::vector<TruthRow> parse(const std::vector<std::string_view>& lines) {
    const auto first_file = std::ranges::find_if(lines, [](std::string_view line) {
      return !is_blank_or_comment(trim(line)) && names_an_image_file(line);
    });
    for (auto line = lines.begin(); line != lines.end(); ++line) {
      if (is_blank_or_comment(trim(*line))) continue;
      const bool may_be_title = first_file == lines.end() ? rows_.empty() : line < first_file;
      add(*line, line - lines.begin() + 1, may_be_title);
    }
    if (!rows_.empty()) return std::move(rows_);
    fail(ErrorCode::kInvalidFile, "no line has an image's name and a class{}", last_refusal_);
  }

 private:
  void add(std::string_view line, std::size_t number, bool may_be_title) {
    if (may_be_title && !table_ && (table_ = Table::from_header(line))) return;
    try {
      std::optional<TruthRow> row = explained(fmt::format("line {}", number), [&] {
        return table_ ? table_->parse(line, finder_) : parse_row(trim(line), finder_);
      });
      if (!row) return;
      row->line = number;
      rows_.push_back(std::move(*row));
    } catch (const Error& error) {
      if (!may_be_title || table_) throw;
      last_refusal_ = fmt::format(" ({})", error.what());
    }
  }

  const ClassFinder& finder_;
  std::optional<Table> table_;
  std::vector<TruthRow> rows_;
  std::string last_refusal_;
};

}  // namespace

std::vector<TruthRow> parse_truth(std::string_view text, const ClassFinder& finder) {
  return TruthParser(finder).parse(split_lines(text));
}

}  // namespace sanderling::vision
