#include <gmock/gmock.h>
#include <sanderling/diff.h>
#include <sanderling/profile.h>

#include <chrono>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "analysis/reports/text.h"
#include "base/text.h"

namespace sanderling {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr double kInfiniteError = std::numeric_limits<double>::infinity();
const std::string kHostileName = "</script><!--\x1b[2J\n\"{{data}}\xff\xe2\x80\xae";

SourceOperator source_named(const std::string& name, const std::string& type) {
  return {name, type, "main/" + name, "net.py:7", "block", {3, 4}};
}

/// A loop that encloses a step on two threads, which ends after it in the timeline.
Profile small_profile() {
  Profile profile = {"net.onnx", "AVX2", 2, 10, {3, 3.25, 2.5, 2.75, 3.5, 4}};
  profile.steps = {
      {{.kernel = "loop", .reference = true, .sources = {source_named("repeat", "Loop")}},
       10,
       {1, 1, 1, 1, 1, 1},
       0.25},
      {{.kernel = "convolution",
        .sources = {source_named("conv_1", "Conv"), source_named("relu_1", "Relu")},
        .supported_devices = {"cpu", "gpu"},
        .inputs = {{DType::kInt8, {1, 8, 8, 3}}},
        .outputs = {{DType::kFloat32, {1, 8, 8, 16}}},
        .flops = 6144,
        .bytes = 4288},
       30,
       {2, 2.125, 1.5, 1.75, 2.25, 3},
       0.75,
       0.5,
       12.5}};
  profile.by_type = {{"Conv", 1, 2.125, 0.75}, {"Loop", 1, 1, 0.25}};
  profile.by_module = {{"block", 2, 3.125, 1}};
  profile.timeline = {
      {1, 9, {0, 1000h, 2001ns}}, {1, 9, {5, 1000h + 500ns, 1us}}, {0, 9, {0, 1000h, 3us}}};
  return profile;
}

TensorPair pair_named(const std::string& name, const std::string& role, double own_error) {
  return {.a = {name, source_named(name + "_op", "Conv"), DType::kFloat32, {1, 4}, {1, 3}},
          .b = {name, source_named(name + "_twin", "CONV_2D"), DType::kInt8, {4, 1}, {2, 2}},
          .role = role,
          .paired_by = "name",
          .distance = {2, 0.125, 0.5, 6, 0.875},
          .own_error = own_error,
          .inherited_error = 0.25,
          .tolerance = 0.0625};
}

Diff small_diff() {
  Diff diff = {.a = "float.onnx", .b = "int8.tflite", .match = false};
  diff.pairs = {pair_named("pixels", "input", 0), pair_named("quiet", "inner", 0.001),
                pair_named("loud", "inner", 0.375), pair_named("scores", "output", 0.002)};
  TensorPair& loud = diff.pairs[2];
  loud.b.tensor = "clipped";
  loud.paired_by = "values";
  loud.transposed = loud.diverges = true;
  loud.range = {-1, 1.5, 0.125, 1};
  loud.lowest = -1;
  loud.highest = 6;
  diff.first_divergence = {2, source_named("culprit", "Conv"), loud.b.source, "saturated_range",
                           "The range is too narrow."};
  diff.ranking = {2, 3, 1, 0};
  diff.samples = {{"cat.png", 0.5, 281, 285}, {"dog.png", 0.125, 7, 7}, {"owl.png", 0.25}};
  diff.unpaired_a = 5;
  diff.unpaired_b = 6;
  diff.notices = {"One input is random."};
  return diff;
}

Profile profile_naming(const std::string& name) {
  Profile profile = small_profile();
  profile.model = profile.by_type[0].name = profile.by_module[0].name = name;
  profile.steps[1].info.kernel = name;
  profile.steps[1].info.sources[0] = {name, name, name, name, name};
  return profile;
}

Diff diff_naming(const std::string& name) {
  Diff diff = small_diff();
  diff.a = diff.notices[0] = diff.samples[0].name = diff.first_divergence->message = name;
  diff.pairs[2].a.tensor = diff.pairs[2].b.tensor = name;
  diff.pairs[2].a.source = diff.first_divergence->a = {name, name, name, name, name};
  return diff;
}

TEST(ProfileReport, JsonHoldsEveryField) {
  const json report = json::parse(to_json(small_profile()));
  EXPECT_EQ(report["steps"][1], json::parse(R"({
    "kernel": "convolution", "sources": ["conv_1", "relu_1"], "reference": false, "count": 30,
    "median_ms": 2, "mean_ms": 2.125, "min_ms": 1.5, "p10_ms": 1.75, "p90_ms": 2.25, "max_ms": 3,
    "share": 0.75, "estimated_share": 0.5, "flops": 6144, "bytes": 4288, "gflops": 12.5,
    "device": "cpu", "reason": "", "supported_devices": ["cpu", "gpu"],
    "inputs": [{"dtype": "int8", "shape": [1, 8, 8, 3]}],
    "outputs": [{"dtype": "float32", "shape": [1, 8, 8, 16]}],
    "operators": [
      {"name": "conv_1", "type": "Conv", "path": "main/conv_1", "debug_symbol": "net.py:7",
       "module": "block", "debug_handles": [3, 4]},
      {"name": "relu_1", "type": "Relu", "path": "main/relu_1", "debug_symbol": "net.py:7",
       "module": "block", "debug_handles": [3, 4]}]})"));
  EXPECT_EQ(report["timeline"][1], json::parse(R"({
    "step": 1, "run": 9, "thread": 5, "begin_ns": 3600000000000500, "duration_ns": 1000})"));
  json rest = report;
  rest.erase("steps");
  rest.erase("timeline");
  EXPECT_EQ(rest, json::parse(R"({
    "model": "net.onnx", "instruction_set": "AVX2", "threads": 2, "runs": 10, "total_ms": 3,
    "total": {"median_ms": 3, "mean_ms": 3.25, "min_ms": 2.5, "p10_ms": 2.75, "p90_ms": 3.5,
              "max_ms": 4},
    "by_type": [{"name": "Conv", "steps": 1, "mean_ms": 2.125, "share": 0.75},
                {"name": "Loop", "steps": 1, "mean_ms": 1, "share": 0.25}],
    "by_module": [{"name": "block", "steps": 2, "mean_ms": 3.125, "share": 1}]})"));
}

TEST(ProfileReport, TableListsTheSlowestFirstWithItsFusedOperators) {
  const std::string table = to_table(small_profile());
  EXPECT_THAT(table, StartsWith("net.onnx: 10 runs on 2 threads (AVX2)\nMedian 3.000 ms"));
  EXPECT_THAT(table, ContainsRegex(R"(2.0000 +0.5000 +75.0% +50.0% +12.5 +30 +convolution +)"
                                   R"(1x8x8x16 +conv_1 \(Conv\)\s+\+ relu_1 \(Relu\)\s+)"
                                   R"(1.0000 .* loop\* +repeat \(Loop\))"));
  EXPECT_THAT(table, ContainsRegex("By module.*3.1250 +100.0% +2 +block"));
  EXPECT_THAT(to_table(small_profile(), 1),
              AllOf(HasSubstr("1 of 2 steps"), HasSubstr("conv_1"), Not(HasSubstr("Loop"))));
}

TEST(ProfileReport, TraceHasATrackForEachThreadAndEnclosingSpansFirst) {
  const json trace = json::parse(to_trace(small_profile()));
  std::map<int, std::string> tracks;
  json spans = json::array();
  for (const json& event : trace["traceEvents"]) {
    if (event["name"] == "thread_name") tracks[event["tid"]] = event["args"]["name"];
    if (event["ph"] == "X")
      spans.push_back({tracks.at(event["tid"]), event["name"], event["ts"], event["dur"]});
  }
  EXPECT_EQ(spans, json::parse(R"([["Caller", "repeat", 0, 3], ["Caller", "conv_1", 0, 2.001],
                                   ["Worker 5", "conv_1", 0.5, 1]])"));
  EXPECT_EQ(trace["traceEvents"].back()["args"]["fused"], "relu_1");
}

TEST(DiffReport, JsonHoldsEveryField) {
  json report = json::parse(to_json(small_diff()));
  EXPECT_EQ(report["pairs"][2], json::parse(R"({
    "a": {"tensor": "loud", "operator": "loud_op", "type": "Conv", "path": "main/loud_op",
          "debug_symbol": "net.py:7", "module": "block", "debug_handles": [3, 4],
          "dtype": "float32", "shape": [1, 4], "histogram": [1, 3]},
    "b": {"tensor": "clipped", "operator": "loud_twin", "type": "CONV_2D", "path": "main/loud_twin",
          "debug_symbol": "net.py:7", "module": "block", "debug_handles": [3, 4],
          "dtype": "int8", "shape": [4, 1], "histogram": [2, 2]},
    "role": "inner", "paired_by": "values", "transposed": true, "max_error": 2, "mse": 0.125,
    "relative_error": 0.5, "snr_db": 6, "cosine": 0.875, "own_error": 0.375,
    "inherited_error": 0.25, "tolerance": 0.0625, "diverges": true, "lowest": -1, "highest": 6,
    "range": {"lowest": -1, "highest": 1.5, "saturated": 0.125, "used": 1}})"));
  report.erase("pairs");
  EXPECT_EQ(report, json::parse(R"({
    "a": "float.onnx", "b": "int8.tflite", "match": false,
    "first_divergence": {
      "a": {"tensor": "loud", "operator": "culprit", "type": "Conv", "path": "main/culprit",
            "debug_symbol": "net.py:7", "module": "block", "debug_handles": [3, 4]},
      "b": {"tensor": "clipped", "operator": "loud_twin", "type": "CONV_2D",
            "path": "main/loud_twin", "debug_symbol": "net.py:7", "module": "block",
            "debug_handles": [3, 4]},
      "pair": 2, "cause": "saturated_range", "message": "The range is too narrow."},
    "ranking": [2, 3, 1, 0],
    "samples": [{"name": "cat.png", "relative_error": 0.5, "class_a": 281, "class_b": 285},
                {"name": "dog.png", "relative_error": 0.125, "class_a": 7, "class_b": 7},
                {"name": "owl.png", "relative_error": 0.25, "class_a": null, "class_b": null}],
    "unpaired_a": 5, "unpaired_b": 6, "notices": ["One input is random."]})"));
}

TEST(DiffReport, NumbersThatAreNotFiniteDifferFromAbsentOnes) {
  Diff diff = small_diff();
  diff.pairs[0].distance = {.max_error = kInfiniteError,
                            .snr_db = -kInfiniteError,
                            .cosine = std::numeric_limits<double>::quiet_NaN()};
  diff.pairs[0].own_error.reset();
  const json pair = json::parse(to_json(diff))["pairs"][0];
  EXPECT_EQ(json({pair["max_error"], pair["snr_db"], pair["cosine"], pair["own_error"]}),
            json({"Infinity", "-Infinity", "NaN", nullptr}));
  EXPECT_THAT(to_table(diff), ContainsRegex(" - +2.5e-01 +inf +0 +-inf +nan +input +pixels"));
}

TEST(DiffReport, TableLeadsWithTheVerdictAndExplainsIt) {
  const std::string table = to_table(small_diff());
  EXPECT_THAT(table, StartsWith("The outputs differ.\nThe range is too narrow.\n"));
  for (const char* expected :
       {"In A: Conv 'culprit', from net.py:7, seen in tensor 'loud'",
        "4 pairs of tensors, 3 by name, 1 by values. Without a twin: 5 of A, 6 of B",
        "Notice: One input is random",
        "across 3 samples: least 1.2e-01, median 2.5e-01, most 5.0e-01 .in 'cat.png'.",
        "flipped in 1 of 2 samples.* 281 +285 +5.0e-01 +cat.png",
        "! 2 +3.8e-01 +6.2e-02 +Conv +loud_op", "! 2 +12.5% +-1 to 1.5 +-1 to 6 +loud",
        "! 2 +5.0e-01 +3.8e-01 +2.5e-01 +2.0e.00 +1.2e-01 +6.0 +0.87500 +loud",
        "! 2 +values, transposed +loud +clipped"})
    EXPECT_THAT(table, ContainsRegex(expected));
  EXPECT_THAT(table, Not(HasSubstr("dog.png")));
}

TEST(DiffReport, FewerRowsKeepTheEndsAndTheInnerPairsThatAddMost) {
  EXPECT_THAT(to_table(small_diff()), HasSubstr(" quiet\n"));
  EXPECT_THAT(to_table(small_diff(), 1),
              AllOf(HasSubstr(" pixels\n"), HasSubstr(" scores\n"), HasSubstr("0.87500  loud\n"),
                    Not(HasSubstr(" quiet\n"))));
}

TEST(Reports, EmptyOnesAreWhole) {
  EXPECT_EQ(to_table(Profile()), "The model: no run has been profiled.\n");
  EXPECT_EQ(json::parse(to_json(Profile()))["steps"], json::array());
  EXPECT_EQ(json::parse(to_trace(Profile()))["traceEvents"].size(), 1);
  EXPECT_THAT(to_table(Diff()), StartsWith("The outputs match.\n"));
  EXPECT_EQ(json::parse(to_json(Diff())).at("first_divergence"), nullptr);
}

TEST(Reports, NamesStayTextInATerminal) {
  for (const std::string& table :
       {to_table(profile_naming(kHostileName)), to_table(diff_naming(kHostileName))}) {
    EXPECT_THAT(table, HasSubstr(R"(</script><!--\x1b[2J\n"{{data}}\xff\u202e)"));
    EXPECT_THAT(table, Not(ContainsRegex("[^ -~\n]")));
  }
}

TEST(Reports, NamesStayTextInJsonAndPages) {
  const std::string repaired = "</script><!--\x1b[2J\n\"{{data}}\uFFFD\xe2\x80\xae";
  const Profile profile = profile_naming(kHostileName);
  EXPECT_EQ(json::parse(to_json(profile))["steps"][1]["sources"][0], repaired);
  EXPECT_EQ(json::parse(to_trace(profile))["traceEvents"].back()["name"], repaired);
  const Diff diff = diff_naming(kHostileName);
  EXPECT_EQ(json::parse(to_json(diff))["first_divergence"]["a"]["operator"], repaired);

  const auto data_of = [](const std::string& page) {
    const std::size_t start = page.find('>', page.find("<script id=\"report\"")) + 1;
    return json::parse(page.substr(start, page.find('<', start) - start));
  };
  EXPECT_EQ(data_of(to_html(profile)), json::parse(to_json(profile)));
  EXPECT_EQ(data_of(to_html(diff)), json::parse(to_json(diff)));
}

TEST(Reports, LongNamesLeaveTheLinesWithinATerminal) {
  std::string name = "first";
  for (int word = 0; word < 100; ++word) name += " middle";
  name += " last";
  for (const std::string& table : {to_table(profile_naming(name)), to_table(diff_naming(name))}) {
    for (const std::string& line : split(table, "\n")) EXPECT_LE(line.size(), 120) << line;
    EXPECT_THAT(table, ContainsRegex("first[a-z ]*\\.\\.\\.[a-z ]*last"));
  }
}

TEST(Reports, ColumnsLineUpAroundWideLettersAndCutBetweenThem) {
  using reports::Table;
  Table table({{"Name", Table::kName}, {"N"}});
  table.add({"層層層", "1"});
  table.add({"é\\", "22"});
  EXPECT_EQ(table.text("Title"), "\nTitle\n  Name     N\n  層層層   1\n  é\\      22\n");

  std::string long_name;
  for (int letter = 0; letter < 200; ++letter) long_name += "層";
  table.add({long_name, "3"});
  const std::string text = table.text("Title");
  EXPECT_THAT(text, HasSubstr("層...層"));
  EXPECT_NO_THROW(json(text).dump()) << "it is not UTF-8";
}

TEST(Reports, APlaceThatIsOutOfRangeIsRefused) {
  Profile profile = small_profile();
  profile.steps.pop_back();
  EXPECT_THROW(to_trace(profile), Error);
  EXPECT_THROW(to_html(profile), Error);
  Diff diff = small_diff();
  diff.pairs.pop_back();
  EXPECT_THROW(to_table(diff), Error);
  diff.ranking = {};
  diff.pairs.pop_back();
  EXPECT_THROW(to_json(diff), Error);
}

}  // namespace
}  // namespace sanderling
