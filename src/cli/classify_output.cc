#include "cli/classify_output.h"

#include "cli/json.h"

namespace sanderling::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

/// Quoted, and after an apostrophe if a spreadsheet would take it for a formula.
std::string csv_field(std::string_view text) {
  const std::string shown = printable(text);
  const std::size_t first = shown.find_first_not_of(' ');
  std::string field = first != shown.npos && shown.find_first_of("=+-@") == first ? "\"'" : "\"";
  for (const char letter : shown) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

std::vector<std::pair<std::string, double>> stage_milliseconds(const StageTimes& times) {
  using Milliseconds = std::chrono::duration<double, std::milli>;
  return {{"decode", Milliseconds(times.decode).count()},
          {"preprocess", Milliseconds(times.preprocess).count()},
          {"inference", Milliseconds(times.inference).count()},
          {"postprocess", Milliseconds(times.postprocess).count()}};
}

}  // namespace

std::string result_text(const FileResult& result) {
  Rows rows;
  for (const auto& [index, label, score] : result.predictions) {
    const std::string number = std::to_string(index);
    rows.push_back({fmt::format("{:.4f}", score), number, label == number ? "" : label});
  }
  std::string heading = result.path.string();
  if (result.truth)
    heading +=
        result.correct ? "  (right)" : fmt::format("  (wrong: it is {})", result.truth->label);
  return printable(heading) + "\n" +
         (rows.empty() ? "  no class passes the threshold\n" : format_table(">><", rows));
}

std::string result_json(const FileResult& result) {
  Json line = {{"image", result.path.string()}, {"predictions", Json::array()}};
  for (const auto& [index, label, score] : result.predictions)
    line["predictions"].push_back({{"index", index}, {"label", label}, {"score", score}});
  if (result.truth) {
    line["truth"] = {{"index", result.truth->index}, {"label", result.truth->label}};
    line["correct"] = result.correct;
  }
  return json_line(line);
}

std::string result_csv(const FileResult& result) {
  const std::string image = csv_field(result.path.native());
  const std::string truth =
      result.truth ? fmt::format("{},{}", result.truth->index, csv_field(result.truth->label))
                   : ",";
  if (result.predictions.empty()) return fmt::format("{},,,,,{}\n", image, truth);
  std::string text;
  int rank = 0;
  for (const auto& [index, label, score] : result.predictions)
    text +=
        fmt::format("{},{},{},{},{},{}\n", image, ++rank, index, csv_field(label), score, truth);
  return text;
}

std::string recipe_text(const Recipe& recipe) {
  Rows rows = {{"Setting", "From", "Value"}};
  for (const auto& [setting, value, source] : recipe.entries)
    rows.push_back({setting, source, value});
  return printable(
             fmt::format("Recipe, from input '{}' to output '{}'", recipe.input, recipe.output)) +
         "\n" + format_table("<<<", rows);
}

std::string recipe_json(const Recipe& recipe) {
  Json entries = Json::array();
  for (const auto& [setting, value, source] : recipe.entries)
    entries.push_back({{"setting", setting}, {"value", value}, {"source", source}});
  return json_line({{"input", recipe.input},
                    {"output", recipe.output},
                    {"classes", recipe.classes},
                    {"recipe", entries}});
}

std::string summary_text(const FolderSummary& summary) {
  Rows rows = {{"images", std::to_string(summary.images)}};
  if (summary.failed > 0) rows.push_back({"failed", std::to_string(summary.failed)});
  for (const auto& [name, share] :
       {std::pair("top-1 accuracy", summary.top1), {"top-5 accuracy", summary.top5}}) {
    if (share)
      rows.push_back(
          {name, fmt::format("{:.2f}%", 100 * *share), fmt::format("of {}", summary.with_truth)});
  }
  rows.push_back({"images a second", fmt::format("{:.1f}", summary.images_per_second)});
  for (const auto& [stage, milliseconds] : stage_milliseconds(summary.times))
    rows.push_back({stage, fmt::format("{:.3f}", milliseconds), "ms an image"});
  const std::string figures = "\nSummary\n" + format_table("<><", rows);
  if (summary.confusions.empty()) return figures;
  rows = {{"Images", "Truth", "Predicted"}};
  for (const auto& [truth, predicted, count] : summary.confusions)
    rows.push_back({std::to_string(count), truth, predicted});
  return figures + "\nMost confused\n" + format_table("><<", rows);
}

std::string summary_json(const FolderSummary& summary) {
  Json line = {{"images", summary.images},
               {"failed", summary.failed},
               {"with_truth", summary.with_truth},
               {"top1", summary.top1 ? Json(*summary.top1) : Json()},
               {"top5", summary.top5 ? Json(*summary.top5) : Json()},
               {"confusions", Json::array()},
               {"images_per_second", summary.images_per_second}};
  for (const auto& [truth, predicted, count] : summary.confusions)
    line["confusions"].push_back({{"truth", truth}, {"predicted", predicted}, {"count", count}});
  for (const auto& [stage, milliseconds] : stage_milliseconds(summary.times))
    line[stage + "_ms"] = milliseconds;
  return json_line(line);
}

}  // namespace sanderling::cli
