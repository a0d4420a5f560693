/// Results go to standard output; notices and errors go to standard error, a line each.
#pragma once

#include <fmt/format.h>
#include <sanderling/error.h>
#include <sanderling/model_info.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace sanderling::cli {

/// Stops the command over a bad argument.
template <typename... Parts>
[[noreturn]] void refuse(fmt::format_string<Parts...> reason, Parts&&... parts) {
  throw Error(ErrorCode::kInvalidArgument, fmt::format(reason, std::forward<Parts>(parts)...));
}

/// Writes control characters and bytes that are not UTF-8 as \xNN, so a terminal only shows them.
std::string printable(std::string_view text);

/// Writes and flushes `text` as it is. Throws if standard output cannot take it.
void print(std::string_view text);

/// These three make their text printable.
void print_notice(std::string_view text);
void print_error(std::string_view text);
/// `alignments` has '<' or '>' for each column.
void print_table(std::string_view alignments, const std::vector<std::vector<std::string>>& rows);

/// The text that print_table() prints.
std::string format_table(std::string_view alignments,
                         const std::vector<std::vector<std::string>>& rows);
/// Writes `text` as it is to standard error.
void print_aside(std::string_view text);

/// Such as "float32[1,224,224,3]".
std::string type_text(DType dtype, const Shape& shape);
/// The same, or "float32[...]" if the rank is unknown.
std::string type_text(const TensorInfo& info);

}  // namespace sanderling::cli
