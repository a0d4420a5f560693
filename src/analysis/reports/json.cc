/// Each report is one line of ASCII. Keys are the fields' names, and an empty optional is null.
#include "analysis/reports/json.h"

#include <sanderling/diff.h>
#include <sanderling/profile.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "analysis/reports/places.h"

namespace sanderling {
namespace {

using Json = nlohmann::ordered_json;

std::string json_text(const Json& value) {
  return value.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

/// JSON has no such numbers, and null means absent. Python's float() and JavaScript's Number() read
/// these strings.
Json json_of(double value) {
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  return value;
}

Json json_of(std::int64_t value) { return value; }

Json json_of(const RangeUse& range) {
  return {{"lowest", json_of(range.lowest)},
          {"highest", json_of(range.highest)},
          {"saturated", json_of(range.saturated)},
          {"used", json_of(range.used)}};
}

template <typename T>
Json json_of(const std::optional<T>& value) {
  return value ? json_of(*value) : Json();
}

template <typename T>
Json json_list(const std::vector<T>& items, Json (*convert)(const T&)) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(convert(item));
  return list;
}

Json joined(Json first, const Json& second) {
  first.update(second);
  return first;
}

Json json_of(const SourceOperator& source, const char* name_key) {
  return {{name_key, source.name},   {"type", source.type},
          {"path", source.path},     {"debug_symbol", source.debug_symbol},
          {"module", source.module}, {"debug_handles", source.debug_handles}};
}

Json json_of(const TensorType& type) {
  return {{"dtype", to_string(type.dtype)}, {"shape", type.shape}};
}

Json json_of(const Timing& timing) {
  return {{"median_ms", json_of(timing.median_ms)}, {"mean_ms", json_of(timing.mean_ms)},
          {"min_ms", json_of(timing.min_ms)},       {"p10_ms", json_of(timing.p10_ms)},
          {"p90_ms", json_of(timing.p90_ms)},       {"max_ms", json_of(timing.max_ms)}};
}

Json json_of(const StepProfile& step) {
  const StepInfo& info = step.info;
  Json names = Json::array();
  Json operators = Json::array();
  for (const SourceOperator& source : info.sources) {
    names.push_back(source.name);
    operators.push_back(json_of(source, "name"));
  }
  return joined(joined({{"kernel", info.kernel}, {"sources", names}}, json_of(step.timing)),
                {{"count", step.count},
                 {"share", json_of(step.share)},
                 {"estimated_share", json_of(step.estimated_share)},
                 {"flops", info.flops},
                 {"bytes", info.bytes},
                 {"gflops", json_of(step.gflops)},
                 {"reference", info.reference},
                 {"device", info.device},
                 {"supported_devices", info.supported_devices},
                 {"reason", info.reason},
                 {"inputs", json_list(info.inputs, json_of)},
                 {"outputs", json_list(info.outputs, json_of)},
                 {"operators", operators}});
}

Json json_of(const ProfileTotal& total) {
  return {{"name", total.name},
          {"steps", total.steps},
          {"mean_ms", json_of(total.mean_ms)},
          {"share", json_of(total.share)}};
}

Json json_of(const TimelineEntry& entry) {
  return {{"step", entry.step},
          {"run", entry.run},
          {"thread", entry.span.thread},
          {"begin_ns", entry.span.begin.count()},
          {"duration_ns", entry.span.duration.count()}};
}

Json side_json(const std::string& tensor, const SourceOperator& source) {
  return joined({{"tensor", tensor}}, json_of(source, "operator"));
}

Json json_of(const PairedTensor& side) {
  return joined(
      side_json(side.tensor, side.source),
      {{"dtype", to_string(side.dtype)}, {"shape", side.shape}, {"histogram", side.histogram}});
}

Json json_of(const TensorPair& pair) {
  return {{"a", json_of(pair.a)},
          {"b", json_of(pair.b)},
          {"role", pair.role},
          {"paired_by", pair.paired_by},
          {"transposed", pair.transposed},
          {"max_error", json_of(pair.distance.max_error)},
          {"mse", json_of(pair.distance.mse)},
          {"relative_error", json_of(pair.distance.relative_error)},
          {"snr_db", json_of(pair.distance.snr_db)},
          {"cosine", json_of(pair.distance.cosine)},
          {"own_error", json_of(pair.own_error)},
          {"inherited_error", json_of(pair.inherited_error)},
          {"tolerance", json_of(pair.tolerance)},
          {"diverges", pair.diverges},
          {"range", json_of(pair.range)},
          {"lowest", json_of(pair.lowest)},
          {"highest", json_of(pair.highest)}};
}

Json json_of(const SampleDiff& sample) {
  return {{"name", sample.name},
          {"relative_error", json_of(sample.relative_error)},
          {"class_a", json_of(sample.class_a)},
          {"class_b", json_of(sample.class_b)}};
}

Json divergence_json(const Diff& diff) {
  if (!diff.first_divergence) return nullptr;
  const Divergence& divergence = *diff.first_divergence;
  const TensorPair& pair = diff.pairs[divergence.pair];
  return {{"a", side_json(pair.a.tensor, divergence.a)},
          {"b", side_json(pair.b.tensor, divergence.b)},
          {"pair", divergence.pair},
          {"cause", divergence.cause},
          {"message", divergence.message}};
}

}  // namespace

std::string reports::json_string(std::string_view text) { return json_text(text); }

std::string to_json(const Profile& profile) {
  reports::check_places(profile);
  return json_text({{"model", profile.model},
                    {"instruction_set", profile.instruction_set},
                    {"threads", profile.threads},
                    {"runs", profile.runs},
                    {"total_ms", json_of(profile.total.median_ms)},
                    {"total", json_of(profile.total)},
                    {"steps", json_list(profile.steps, json_of)},
                    {"by_type", json_list(profile.by_type, json_of)},
                    {"by_module", json_list(profile.by_module, json_of)},
                    {"timeline", json_list(profile.timeline, json_of)}});
}

std::string to_json(const Diff& diff) {
  reports::check_places(diff);
  return json_text({{"a", diff.a},
                    {"b", diff.b},
                    {"match", diff.match},
                    {"first_divergence", divergence_json(diff)},
                    {"pairs", json_list(diff.pairs, json_of)},
                    {"ranking", diff.ranking},
                    {"samples", json_list(diff.samples, json_of)},
                    {"unpaired_a", diff.unpaired_a},
                    {"unpaired_b", diff.unpaired_b},
                    {"notices", diff.notices}});
}

}  // namespace sanderling
