/// Label and truth files, as editors and spreadsheets save them.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sanderling::vision {

inline constexpr std::size_t kNotFound = std::string_view::npos;
inline constexpr std::string_view kColumnBreaks = ",;\t";

/// UTF-8 without a byte-order mark, from UTF-8 or from UTF-16 with one. A Markdown code fence
/// around the whole text is dropped.
std::string read_text(const std::filesystem::path& path, std::size_t max_mebibytes);

/// Lines end with LF, CRLF or CR.
std::vector<std::string_view> split_lines(std::string_view text);

/// Drops spaces, and the separators of empty columns.
std::string_view trim(std::string_view text);

/// Empty unless the text is all digits.
std::optional<std::size_t> to_number(std::string_view digits);

}  // namespace sanderling::vision
