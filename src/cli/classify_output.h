/// What `classify` prints, as text, JSON or CSV.
#pragma once

#include <sanderling/classifier.h>

#include <string>

namespace sanderling::cli {

std::string result_text(const FileResult& result);
std::string result_json(const FileResult& result);
/// A row for each prediction, or one with none.
std::string result_csv(const FileResult& result);
inline constexpr std::string_view kCsvHeader =
    "image,rank,index,label,score,truth_index,truth_label\n";

std::string recipe_text(const Recipe& recipe);
std::string recipe_json(const Recipe& recipe);
std::string summary_text(const FolderSummary& summary);
std::string summary_json(const FolderSummary& summary);

}  // namespace sanderling::cli
