#include <fmt/format.h>
#include <sanderling/profile.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include "analysis/reports/text.h"

namespace sanderling {
namespace {

using reports::counted;
using reports::paragraph;
using reports::percent;
using reports::Table;

/// An attention step may have dozens, which the JSON and the page list.
constexpr std::size_t kMostSourceLines = 4;

std::string profile_summary(const Profile& profile) {
  std::string text = profile.model.empty() ? "The model: " : profile.model + ": ";
  if (profile.runs == 0) return paragraph(text + "no run has been profiled.");
  text += fmt::format("{} on {}", counted(profile.runs, "run"), counted(profile.threads, "thread"));
  if (!profile.instruction_set.empty()) text += fmt::format(" ({})", profile.instruction_set);
  const Timing& total = profile.total;
  double in_steps = 0;
  for (const StepProfile& step : profile.steps) in_steps += step.timing.mean_ms;
  return paragraph(text) +
         fmt::format("Median {:.3f} ms; p10 {:.3f}, p90 {:.3f}, fastest {:.3f}, slowest {:.3f}\n",
                     total.median_ms, total.p10_ms, total.p90_ms, total.min_ms, total.max_ms) +
         fmt::format("Mean {:.3f} ms, of which {:.3f} in {}\n", total.mean_ms, in_steps,
                     counted(profile.steps.size(), "step"));
}

/// The cells under "Operators": the main one, then a line for each that was fused with it.
std::vector<std::string> source_lines(const std::vector<SourceOperator>& sources) {
  std::vector<std::string> lines;
  for (const SourceOperator& source : sources) {
    if (lines.size() + 1 == kMostSourceLines && sources.size() > kMostSourceLines) {
      lines.push_back(fmt::format("+ {} more", sources.size() - lines.size()));
      break;
    }
    lines.push_back(fmt::format("{}{} ({})", lines.empty() ? "" : "+ ", source.name, source.type));
  }
  if (lines.empty()) lines.emplace_back("-");
  return lines;
}

std::string kernel_cell(const StepInfo& info) {
  return fmt::format("{}{}{}", info.device == "cpu" ? "" : info.device + ":", info.kernel,
                     info.reference ? "*" : "");
}

std::vector<std::size_t> slowest_steps(const Profile& profile, std::size_t rows) {
  std::vector<std::size_t> places(profile.steps.size());
  std::iota(places.begin(), places.end(), 0);
  std::ranges::stable_sort(places, {}, [&](std::size_t place) {
    const double time = profile.steps[place].timing.median_ms;
    return std::isnan(time) ? 0 : -time;
  });
  if (rows > 0 && rows < places.size()) places.resize(rows);
  return places;
}

std::string steps_table(const Profile& profile, std::size_t rows) {
  Table table({{"Median ms"},
               {"Spread"},
               {"Share"},
               {"Est."},
               {"GFLOP/s"},
               {"Count"},
               {"Kernel", Table::kName},
               {"Output", Table::kName},
               {"Operators", Table::kName}});
  const bool counts_differ = std::ranges::any_of(
      profile.steps, [&](const StepProfile& step) { return step.count != profile.runs; });
  const std::vector<std::size_t> places = slowest_steps(profile, rows);
  bool has_reference = false;
  for (const std::size_t place : places) {
    const auto& [info, count, timing, share, estimated_share, gflops] = profile.steps[place];
    const std::vector<std::string> sources = source_lines(info.sources);
    table.add({fmt::format("{:.4f}", timing.median_ms),
               fmt::format("{:.4f}", timing.p90_ms - timing.p10_ms), percent(share),
               percent(estimated_share), info.flops > 0 ? fmt::format("{:.1f}", gflops) : "-",
               counts_differ ? std::to_string(count) : "", kernel_cell(info),
               info.outputs.empty() ? "" : fmt::format("{}", fmt::join(info.outputs[0].shape, "x")),
               sources[0]});
    for (std::size_t i = 1; i < sources.size(); ++i)
      table.add({"", "", "", "", "", "", "", "", sources[i]});
    has_reference |= info.reference;
  }
  if (places.empty()) return {};
  return table.text(
             places.size() == profile.steps.size()
                 ? "Steps, the slowest first"
                 : fmt::format("The slowest {} of {} steps", places.size(), profile.steps.size())) +
         "  Spread is p90 less p10. Est. is the share that FLOPs and bytes alone would give.\n" +
         (has_reference ? "  * No tuned kernel took it, so a plain serial loop runs it.\n" : "");
}

/// Empty unless a GPU was asked for.
std::string reasons_table(const Profile& profile) {
  std::map<std::string, std::pair<int, double>> reasons;
  for (const StepProfile& step : profile.steps) {
    if (step.info.reason.empty()) continue;
    ++reasons[step.info.reason].first;
    reasons[step.info.reason].second += step.share;
  }
  if (reasons.empty()) return {};
  Table table({{"Share"}, {"Steps"}, {"Reason", Table::kName}});
  for (const auto& [reason, total] : reasons)
    table.add({percent(total.second), std::to_string(total.first), reason});
  return table.text("Left on the CPU");
}

std::string totals_table(const std::vector<ProfileTotal>& totals, const std::string& what,
                         std::size_t rows) {
  const std::size_t shown = rows == 0 ? totals.size() : std::min(rows, totals.size());
  Table table({{"Mean ms"}, {"Share"}, {"Steps"}, {"Name", Table::kName}});
  for (std::size_t i = 0; i < shown; ++i) {
    const auto& [name, steps, mean_ms, share] = totals[i];
    table.add({fmt::format("{:.4f}", mean_ms), percent(share), std::to_string(steps), name});
  }
  return table.text(shown == totals.size()
                        ? "By " + what
                        : fmt::format("By {}, the slowest {} of {}", what, shown, totals.size()));
}

}  // namespace

std::string to_table(const Profile& profile, std::size_t rows) {
  return profile_summary(profile) + steps_table(profile, rows) + reasons_table(profile) +
         totals_table(profile.by_type, "operator type", rows) +
         totals_table(profile.by_module, "module", rows);
}

}  // namespace sanderling
