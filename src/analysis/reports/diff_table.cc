#include <fmt/format.h>
#include <sanderling/diff.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/reports/places.h"
#include "analysis/reports/text.h"

namespace sanderling {
namespace {

using reports::counted;
using reports::paragraph;
using reports::percent;
using reports::Table;
using PairPlaces = std::vector<std::size_t>;

constexpr std::size_t kRankedOperators = 5;

std::string error_text(std::optional<double> error) {
  if (!error) return "-";
  return *error == 0 ? "0" : fmt::format("{:.1e}", *error);
}

/// All of `count` for 0 rows.
std::size_t rows_of(std::size_t count, std::size_t rows) {
  return rows == 0 ? count : std::min(count, rows);
}

std::string rows_left_out(std::size_t count, std::size_t rows) {
  const std::size_t left = count - rows_of(count, rows);
  return left == 0 ? "" : fmt::format("  and {} more\n", left);
}

/// In full, for a person to look up in the model and in the code that it came from.
std::string blamed_side(char side, const SourceOperator& source, const PairedTensor& tensor) {
  std::string text = fmt::format("In {}: ", side);
  if (!source.name.empty()) text += fmt::format("{} '{}', ", source.type, source.name);
  if (!source.debug_symbol.empty()) text += fmt::format("from {}, ", source.debug_symbol);
  text += source.name == tensor.tensor ? "seen in its output"
                                       : fmt::format("seen in tensor '{}'", tensor.tensor);
  return paragraph(text, 2);
}

std::string verdict(const Diff& diff) {
  std::string text = diff.match ? "The outputs match.\n" : "The outputs differ.\n";
  if (const std::optional<Divergence>& divergence = diff.first_divergence) {
    const TensorPair& pair = diff.pairs[divergence->pair];
    text += paragraph(divergence->message);
    if (divergence->cause == "missing_output") return text;  // It is in no pair.
    text += paragraph(fmt::format("The error {} at pair {} (cause: {}).",
                                  divergence->cause == "rounding" ? "grows most" : "begins",
                                  divergence->pair, divergence->cause)) +
            blamed_side('A', divergence->a, pair.a) + blamed_side('B', divergence->b, pair.b);
  }
  return text;
}

std::string diff_summary(const Diff& diff) {
  std::map<std::string, std::size_t> methods;
  for (const TensorPair& pair : diff.pairs) ++methods[pair.paired_by];
  std::string pairs = counted(diff.pairs.size(), "pair") + " of tensors";
  for (const auto& [method, count] : methods) pairs += fmt::format(", {} by {}", count, method);
  pairs += fmt::format(". Without a twin: {} of A, {} of B.", diff.unpaired_a, diff.unpaired_b);
  std::string text =
      '\n' + paragraph("A: " + diff.a) + paragraph("B: " + diff.b) + paragraph(pairs);
  for (const std::string& notice : diff.notices) text += paragraph("Notice: " + notice);
  return text;
}

std::string pair_number(const Diff& diff, std::size_t place) {
  return fmt::format("{}{}", diff.pairs[place].diverges ? "! " : "", place);
}

std::string errors_table(const Diff& diff, const PairPlaces& places, const std::string& heading) {
  Table table({{"Pair"},
               {"Error"},
               {"Own"},
               {"Inherited"},
               {"Max error"},
               {"MSE"},
               {"SNR dB"},
               {"Cosine"},
               {"Role", Table::kName},
               {"Tensor of A", Table::kName}});
  for (const std::size_t place : places) {
    const TensorPair& pair = diff.pairs[place];
    const Distance& distance = pair.distance;
    table.add({pair_number(diff, place), error_text(distance.relative_error),
               error_text(pair.own_error), error_text(pair.inherited_error),
               error_text(distance.max_error), error_text(distance.mse),
               fmt::format("{:.1f}", distance.snr_db), fmt::format("{:.5f}", distance.cosine),
               pair.role == "inner" ? "" : pair.role, pair.a.tensor});
  }
  return table.text(heading);
}

std::string ranking_table(const Diff& diff) {
  Table table({{"Pair"}, {"Own"}, {"Tolerance"}, {"Type", Table::kName}, {"Name", Table::kName}});
  std::size_t shown = 0;
  for (const std::size_t place : diff.ranking) {
    const TensorPair& pair = diff.pairs[place];
    const SourceOperator& source = pair.a.source.name.empty() ? pair.b.source : pair.a.source;
    if (source.name.empty() || pair.own_error.value_or(0) == 0) continue;
    table.add({pair_number(diff, place), error_text(pair.own_error), error_text(pair.tolerance),
               source.type, source.name});
    if (++shown == kRankedOperators) break;
  }
  return table.text("The operators that add the most error");
}

/// Twins with one name and one layout need no row.
std::string pairings_table(const Diff& diff, PairPlaces places) {
  std::ranges::sort(places);
  Table table({{"Pair"}, {"Paired by"}, {"In A", Table::kName}, {"In B", Table::kName}});
  for (const std::size_t place : places) {
    const TensorPair& pair = diff.pairs[place];
    if (pair.a.tensor == pair.b.tensor && pair.paired_by == "name" && !pair.transposed) continue;
    table.add({pair_number(diff, place), pair.paired_by + (pair.transposed ? ", transposed" : ""),
               pair.a.tensor, pair.b.tensor});
  }
  return table.text("Pairings of those above, where names or layouts differ");
}

std::string saturation_table(const Diff& diff, std::size_t rows) {
  PairPlaces places;
  for (std::size_t place = 0; place < diff.pairs.size(); ++place) {
    const std::optional<RangeUse>& range = diff.pairs[place].range;
    if (range && range->saturated > 0) places.push_back(place);
  }
  std::ranges::stable_sort(places, std::greater(),
                           [&](std::size_t place) { return diff.pairs[place].range->saturated; });
  Table table({{"Pair"}, {"Outside"}, {"Range"}, {"Values"}, {"Tensor of A", Table::kName}});
  for (std::size_t i = 0; i < rows_of(places.size(), rows); ++i) {
    const TensorPair& pair = diff.pairs[places[i]];
    table.add({pair_number(diff, places[i]), percent(pair.range->saturated),
               fmt::format("{:.3g} to {:.3g}", pair.range->lowest, pair.range->highest),
               fmt::format("{:.3g} to {:.3g}", pair.lowest, pair.highest), pair.a.tensor});
  }
  return table.text("Saturated ranges: values lie outside what the integers can stand for") +
         rows_left_out(places.size(), rows);
}

std::string error_across(std::vector<SampleDiff> samples) {
  std::ranges::stable_sort(samples, {}, [](const SampleDiff& sample) {
    return std::isnan(sample.relative_error) ? std::numeric_limits<double>::infinity()
                                             : sample.relative_error;
  });
  const std::size_t count = samples.size();
  const double median =
      (samples[(count - 1) / 2].relative_error + samples[count / 2].relative_error) / 2;
  const SampleDiff& worst = samples.back();
  return paragraph(fmt::format("Output error across {}: least {}, median {}, most {}{}.",
                               counted(count, "sample"), error_text(samples[0].relative_error),
                               error_text(median), error_text(worst.relative_error),
                               worst.name.empty() ? "" : fmt::format(" (in '{}')", worst.name)));
}

std::string samples_section(const Diff& diff, std::size_t rows) {
  Table table({{"Class in A"}, {"Class in B"}, {"Error"}, {"Sample", Table::kName}});
  std::size_t classified = 0;
  std::size_t flipped = 0;
  for (const auto& [name, error, class_a, class_b] : diff.samples) {
    if (!class_a || !class_b) continue;
    ++classified;
    if (*class_a == *class_b) continue;
    if (++flipped <= rows || rows == 0)
      table.add({std::to_string(*class_a), std::to_string(*class_b), error_text(error), name});
  }
  std::string text = diff.samples.size() > 1 ? '\n' + error_across(diff.samples) : "";
  if (flipped == 0 && classified > 1) return text + "The top class flipped in no sample.\n";
  return text +
         table.text(fmt::format("The top class flipped in {} of {}", flipped,
                                counted(classified, "sample"))) +
         rows_left_out(flipped, rows);
}

std::string pairs_section(const Diff& diff, std::size_t rows) {
  PairPlaces ends;
  PairPlaces inner;
  for (std::size_t place = 0; place < diff.pairs.size(); ++place)
    (diff.pairs[place].role == "inner" ? inner : ends).push_back(place);
  std::string heading = "Inner tensors, in the order of the run";
  if (rows > 0) {
    std::vector<std::size_t> ranks(diff.pairs.size(), diff.ranking.size());
    for (std::size_t rank = 0; rank < diff.ranking.size(); ++rank) ranks[diff.ranking[rank]] = rank;
    std::ranges::stable_sort(inner, {}, [&](std::size_t place) { return ranks[place]; });
    heading = fmt::format("Inner tensors by the error that each adds, {} of {}",
                          rows_of(inner.size(), rows), inner.size());
    inner.resize(rows_of(inner.size(), rows));
  }
  std::string text =
      errors_table(diff, ends, "Inputs and outputs") + errors_table(diff, inner, heading);
  if (text.empty()) return text;
  text +=
      "  Error is |A - B| / |A|. Own is the error that arises here from equal inputs; Inherited "
      "comes from earlier pairs.\n  ! marks more error than rounding explains.\n";
  ends.insert(ends.end(), inner.begin(), inner.end());
  return text + pairings_table(diff, ends);
}

}  // namespace

std::string to_table(const Diff& diff, std::size_t rows) {
  reports::check_places(diff);
  return verdict(diff) + diff_summary(diff) + samples_section(diff, rows) + ranking_table(diff) +
         saturation_table(diff, rows) + pairs_section(diff, rows);
}

}  // namespace sanderling
