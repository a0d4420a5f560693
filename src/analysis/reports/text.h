/// Text for a terminal. Whatever is given here stays text: a character that a terminal would act
/// on, or a byte that is not UTF-8, is written as an escape such as \x1b.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace sanderling::reports {

inline constexpr std::size_t kTerminalWidth = 120;

/// Lines that fit the terminal, broken at spaces. A word is never cut, so a name can be copied.
std::string paragraph(std::string_view text, std::size_t indent = 0);

/// Such as "1 run" or "2 runs".
std::string counted(std::size_t count, std::string_view noun);
/// A share from 0 to 1, such as "12.5%".
std::string percent(double share);

class Table {
 public:
  enum Kind {
    kNumber,  ///< Aligned right, and always whole.
    kName,    ///< Aligned left. It loses its middle if the table would be too wide.
  };
  struct Column {
    std::string title;
    Kind kind = kNumber;
  };

  explicit Table(std::vector<Column> columns);

  /// A cell for each column.
  void add(std::vector<std::string> cells);
  /// An empty line, the heading and the table, less the columns that have only empty cells. Nothing
  /// if there are no rows.
  std::string text(std::string_view heading) const;

 private:
  std::vector<std::size_t> widths() const;
  std::string line(const std::vector<std::string>& cells,
                   const std::vector<std::size_t>& widths) const;

  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace sanderling::reports
