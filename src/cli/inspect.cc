#include <algorithm>

#include "cli/input_arguments.h"
#include "cli/json.h"
#include "cli/model_arguments.h"
#include "cli/pipeline_graph.h"

namespace sanderling::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

/// A signature, and its plan for the shapes in its inputs' `example_shape`.
struct Report {
  Signature signature;
  std::optional<Plan> plan;  ///< Empty if those shapes do not suit the model.
};

std::int64_t total_flops(const Plan& plan) {
  std::int64_t total = 0;
  for (const PlanStep& step : plan.steps) {
    if (__builtin_add_overflow(total, step.flops, &total)) return INT64_MAX;
  }
  return total;
}

std::string flops_text(std::int64_t flops) {
  if (flops < 1000) return std::to_string(flops);
  auto amount = static_cast<double>(flops) / 1000;
  std::string_view prefixes = "kMGTPE";
  for (; amount >= 1000; amount /= 1000) prefixes.remove_prefix(1);
  return fmt::format("{:.1f} {}", amount, prefixes[0]);
}

std::string quantization_text(const Quantization& quantization) {
  if (quantization.scales.size() == 1) {
    return fmt::format("scale {:.6g}, zero point {}", quantization.scales[0],
                       quantization.zero_points[0]);
  }
  return fmt::format("{} scales along axis {}", quantization.scales.size(), quantization.axis);
}

void add_tensor_rows(const std::string& kind, const std::vector<TensorInfo>& tensors, Rows& rows) {
  for (const TensorInfo& info : tensors) {
    rows.push_back({kind, info.name, type_text(info),
                    info.quantization ? quantization_text(*info.quantization) : ""});
  }
}

void print_signature(const Report& report) {
  print(fmt::format("\nSignature '{}'\n", printable(report.signature.key)));
  Rows rows;
  add_tensor_rows("input", report.signature.inputs, rows);
  add_tensor_rows("output", report.signature.outputs, rows);
  print_table("<<<<", rows);
  if (!report.plan) return;
  std::string line = "  FLOPs   " + flops_text(total_flops(*report.plan));
  for (const TensorInfo& input : report.signature.inputs) {
    if (input.shape == input.example_shape) continue;
    line += fmt::format(", with '{}' at {}", input.name, fmt::join(input.example_shape, "x"));
  }
  if (std::ranges::count(report.plan->steps, "deferred", &PlanStep::kernel) > 0) {
    line += ", and a part whose form only a run can tell";
  }
  print(printable(line) + "\n");
}

void print_variables(const std::vector<TensorInfo>& variables) {
  if (variables.empty()) return;
  print(fmt::format("\nVariables ({})\n", variables.size()));
  Rows rows;
  add_tensor_rows("variable", variables, rows);
  print_table("<<<<", rows);
}

int partition_count(const Plan& plan) {
  int count = 0;
  for (const PlanStep& step : plan.steps) count = std::max(count, step.partition + 1);
  return count;
}

void print_plan(const Plan& plan, const std::string& device) {
  const bool has_gpu = device != "cpu";
  print(fmt::format("\nPlan for {}{}\n", has_gpu ? device + " and " : "", plan.instruction_set));
  Rows rows = {{"", "step", "device", "kernel", "output", "FLOPs", "operators"}};
  for (const PlanStep& step : plan.steps) {
    rows.push_back({step.reference ? "!" : "", std::to_string(rows.size() - 1), step.device,
                    step.kernel, type_text(step.dtype, step.shape), flops_text(step.flops),
                    fmt::format("{}", fmt::join(step.sources, ", "))});
    if (!step.reason.empty()) rows.back().back() += fmt::format(" ({})", step.reason);
  }
  if (!has_gpu) {
    for (std::vector<std::string>& row : rows) row.erase(row.begin() + 2);
  }
  print_table(has_gpu ? "<><<<><" : "<><<><", rows);
  if (has_gpu) print(fmt::format("  Partitions on {}: {}\n", device, partition_count(plan)));
  const auto slow = std::ranges::count(plan.steps, true, &PlanStep::reference);
  print(slow == 0
            ? "  Every step has a tuned kernel or needs none.\n"
            : fmt::format("  ! {} of {} steps are left on a reference operator, which is slow.\n",
                          slow, plan.steps.size()));
}

void print_operators(const Model& model) {
  Rows rows;
  std::int64_t total = 0;
  for (const auto& [type, count] : model.operator_counts()) {
    rows.push_back({std::to_string(count), type});
    total += count;
  }
  print(fmt::format("\nOperators ({})\n", total));
  print_table("><", rows);
}

void print_metadata(const Metadata& metadata) {
  Rows rows = {{"mean", fmt::format("{}", fmt::join(metadata.mean, ","))},
               {"std", fmt::format("{}", fmt::join(metadata.std, ","))},
               {"channel order", metadata.channel_order},
               {"layout", metadata.layout},
               {"resize", metadata.resize},
               {"labels", metadata.labels.empty() ? "" : std::to_string(metadata.labels.size())}};
  std::erase_if(rows, [](const std::vector<std::string>& row) { return row[1].empty(); });
  if (rows.empty()) return;
  print("\nMetadata\n");
  print_table("<<", rows);
}

Json tensors_json(const std::vector<TensorInfo>& tensors) {
  Json list = Json::array();
  for (const TensorInfo& info : tensors) {
    Json quantization;
    if (info.quantization) {
      quantization = {{"scales", info.quantization->scales},
                      {"zero_points", info.quantization->zero_points},
                      {"axis", info.quantization->axis},
                      {"block_size", info.quantization->block_size}};
    }
    list.push_back({{"name", info.name},
                    {"dtype", to_string(info.dtype)},
                    {"shape", info.has_rank ? Json(info.shape) : Json()},
                    {"bytes", info.bytes >= 0 ? Json(info.bytes) : Json()},
                    {"quantization", quantization}});
  }
  return list;
}

Json plan_json(const Plan& plan) {
  Json steps = Json::array();
  for (const PlanStep& step : plan.steps) {
    steps.push_back({{"kernel", step.kernel},
                     {"reference", step.reference},
                     {"sources", step.sources},
                     {"dtype", to_string(step.dtype)},
                     {"shape", step.shape},
                     {"flops", step.flops},
                     {"device", step.device},
                     {"partition", step.partition >= 0 ? Json(step.partition) : Json()},
                     {"reason", step.reason}});
  }
  return {{"instruction_set", plan.instruction_set},
          {"partitions", partition_count(plan)},
          {"steps", steps}};
}

Json metadata_json(const Metadata& metadata) {
  return {{"mean", metadata.mean},
          {"std", metadata.std},
          {"channel_order", metadata.channel_order},
          {"layout", metadata.layout},
          {"resize", metadata.resize},
          {"label_count", metadata.labels.size()}};
}

class Inspect : public Command {
 public:
  Usage usage() override {
    return {"inspect",
            "Show a model's signatures, variables, operators and cost, or a pipeline's graph",
            model_.around(
                {{"--plan", &wants_plan_, "", "Also list the kernels that a run uses"},
                 {"--graphviz", &wants_graphviz_, "", "Print a pipeline's graph for Graphviz"},
                 inputs_.signature_argument(),
                 inputs_.shape_argument()}),
            {"model.tflite --plan", "model.onnx --shape input=1x3x480x640 --json",
             "pipeline.json --graphviz"}};
  }

  ExitStatus run() override {
    if (is_pipeline(model_.path)) return show_pipeline();
    if (wants_graphviz_) refuse("--graphviz is for a pipeline file");
    const Model model = model_.load();
    std::vector<Report> reports;
    if (inputs_.signature.empty() && inputs_.shapes.empty()) {
      for (const Signature& each : model.signatures()) reports.push_back(make_report(model, each));
    } else {
      reports.push_back(make_report(model, model.signature(inputs_.signature)));
    }
    if (model_.json) {
      print_as_json(model, reports);
    } else {
      print_as_text(model, reports);
    }
    return ExitStatus::kDone;
  }

 private:
  ExitStatus show_pipeline() const {
    if (wants_plan_ || !inputs_.signature.empty() || !inputs_.shapes.empty())
      refuse("--plan, --signature and --shape are for a model, not a pipeline");
    if (wants_graphviz_ && model_.json) refuse("give --graphviz or --json, not both");
    const Pipeline pipeline = load_for_looking(model_.path);
    std::ranges::for_each(pipeline.config().notices, print_notice);
    if (wants_graphviz_) {
      print(pipeline_graphviz(pipeline));
    } else {
      print(model_.json ? pipeline_json(pipeline) : pipeline_text(model_.path, pipeline));
    }
    return ExitStatus::kDone;
  }

  Report make_report(const Model& model, const Signature& signature) const {
    const std::map<std::string, Shape> shapes = inputs_.shapes_by_name(signature);
    Report report = {signature};
    for (TensorInfo& input : report.signature.inputs) {
      if (shapes.contains(input.name)) input.example_shape = shapes.at(input.name);
    }
    try {
      report.plan = model.plan(signature.key, shapes);
    } catch (const Error& error) {
      if (!shapes.empty()) throw;
      const std::string reason = fmt::format(
          "the default sizes do not suit '{}', so give --shape ({})", signature.key, error.what());
      if (wants_plan_) throw Error(error.code(), reason);
      print_notice("FLOPs are left out: " + reason);
    }
    return report;
  }

  void print_as_text(const Model& model, const std::vector<Report>& reports) const {
    print(fmt::format("{} ({})\n", printable(model_.path), model.format()));
    for (const Report& report : reports) {
      print_signature(report);
      if (wants_plan_ && report.plan) print_plan(*report.plan, model_.options.device);
    }
    print_variables(model.session().variables());
    print_operators(model);
    print_metadata(model.metadata());
  }

  void print_as_json(const Model& model, const std::vector<Report>& reports) const {
    Json signatures = Json::array();
    for (const auto& [signature, plan] : reports) {
      signatures.push_back({{"key", signature.key},
                            {"inputs", tensors_json(signature.inputs)},
                            {"outputs", tensors_json(signature.outputs)},
                            {"flops", plan ? Json(total_flops(*plan)) : Json()}});
      if (wants_plan_ && plan) signatures.back()["plan"] = plan_json(*plan);
    }
    print_json({{"format", model.format()},
                {"signatures", signatures},
                {"variables", tensors_json(model.session().variables())},
                {"operators", model.operator_counts()},
                {"metadata", metadata_json(model.metadata())}});
  }

  ModelArguments model_;
  InputArguments inputs_;
  bool wants_plan_ = false;
  bool wants_graphviz_ = false;
};

}  // namespace

std::unique_ptr<Command> make_inspect() { return std::make_unique<Inspect>(); }

}  // namespace sanderling::cli
