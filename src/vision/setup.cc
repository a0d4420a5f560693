#include "vision/setup.h"

#include <algorithm>
#include <cmath>

#include "vision/pixels.h"

namespace sanderling::vision {
namespace {

constexpr std::int64_t kUsualTop = 5;

std::string describe(const std::vector<TensorInfo>& tensors) {
  std::vector<std::string> parts;
  parts.reserve(tensors.size());
  for (const TensorInfo& info : tensors)
    parts.push_back(
        fmt::format("'{}' {}[{}]", info.name, to_string(info.dtype), fmt::join(info.shape, ",")));
  return parts.empty() ? "nothing" : fmt::format("{}", fmt::join(parts, ", "));
}

/// The length of each of `batch` rows, or 0 if the shape holds anything else.
std::int64_t row_length(const Shape& shape, std::int64_t batch) {
  if (shape.empty() || (batch > 1 && shape[0] != batch)) return 0;
  const std::span row = std::span(shape).subspan(batch > 1 ? 1 : 0);
  const std::int64_t longest = row.empty() ? 1 : std::ranges::max(row);
  return std::ranges::count(row, 1) + (longest > 1 ? 1 : 0) == std::ssize(row) ? longest : 0;
}

/// In a row that is already ranked, a position is not a class.
bool is_ranked(const TensorInfo& output) { return output.producer == "top_k"; }

/// Plain wide integers are class numbers or counts.
bool can_hold_scores(const TensorInfo& output) {
  if (is_ranked(output)) return false;
  if (output.quantization) return output.quantization->scales.size() == 1;
  return to_string(output.dtype).find("float") != std::string_view::npos ||
         output.dtype == DType::kUInt8 || output.dtype == DType::kInt8;
}

bool is_activated(const TensorInfo& output) {
  return output.producer == "softmax" || output.producer == "sigmoid";
}

class Decisions {
 public:
  Decisions(Setup& setup, const ClassifierOptions& options)
      : setup_(setup),
        recipe_(setup.recipe),
        options_(options),
        signature_(setup.model.signature(options.signature)),
        metadata_(setup.model.metadata()),
        load_options_{.threads = setup.model.threads()} {}

  void make() {
    setup_.signature = signature_.key;
    recipe_ = setup_.model.recipe();
    if (signature_.inputs.size() != 1) refuse();
    decide_input();
    const bool is_multi_label = options_.multi_label.value_or(metadata_.multi_label);
    const bool has_postprocess = !recipe_.output.empty();
    const std::optional<TensorInfo> output =
        has_postprocess ? std::nullopt : std::optional(choose_output());
    decide_top(has_postprocess ? built_in_top(is_multi_label) : recipe_.classes, is_multi_label);
    if (output) decide_scores(*output, is_multi_label);
    decide_threshold(is_multi_label);
    decide_labels();
  }

 private:
  [[noreturn]] void refuse(std::string_view detail = {}) const {
    fail(
        ErrorCode::kUnsupported,
        "the model is not an image classifier, which takes one grey or RGB image and gives one row "
        "of scores: it takes {:.500} and gives {:.500}{}",
        describe(signature_.inputs), describe(signature_.outputs), detail);
  }

  void record(std::string setting, std::string value, std::string source) {
    std::erase_if(recipe_.entries,
                  [&](const RecipeEntry& entry) { return entry.setting == setting; });
    recipe_.entries.push_back({std::move(setting), std::move(value), std::move(source)});
  }

  void adopt(const Recipe& part) {
    for (const RecipeEntry& entry : part.entries) {
      if (entry.setting != "top") recipe_.entries.push_back(entry);
    }
    recipe_.notices.insert(recipe_.notices.end(), part.notices.begin(), part.notices.end());
  }

  void decide_input() {
    TensorInfo input = signature_.inputs[0];
    if (!options_.preprocess.input.empty() && options_.preprocess.input != input.name)
      fail(ErrorCode::kUnknownName, "the input is '{}', not '{}'", input.name,
           options_.preprocess.input);
    if (input.shape.size() == 4 && input.shape[0] > 1)
      setup_.batch = std::exchange(input.shape[0], 1);
    if (recipe_.input == input.name && !recipe_.entries.empty()) {
      if (options_.preprocess == Preprocess()) return;
      fail(ErrorCode::kInvalidArgument,
           "the model was loaded with a Preprocess, so it takes no second one");
    }
    load_options_.preprocess = options_.preprocess;
    try {
      setup_.preprocessor = make_preprocessor(input, metadata_, load_options_);
    } catch (const Error& error) {
      const std::string_view reason = error.what();
      if (error.code() != ErrorCode::kUnsupported || !reason.starts_with("input ")) throw;
      refuse(fmt::format(" ({})", reason));
    }
    recipe_.input = input.name;
    adopt(setup_.preprocessor->recipe());
  }

  /// The outputs for a black image. It runs on a Session of its own, so no variable changes.
  Outputs try_model() const {
    Tensor input(DType::kUInt8, {1, 1, 1, kPixelBytes});
    if (setup_.preprocessor) input = setup_.preprocessor->session().run({{"pixels", input}})[0];
    if (setup_.batch > 1) input = repeated(input, setup_.batch);
    return setup_.model.session().run({{recipe_.input, input}}, {.signature = signature_.key});
  }

  /// The outputs that are rows of scores, each as [batch, classes].
  std::vector<TensorInfo> find_rows() const {
    std::vector<TensorInfo> rows;
    std::optional<Outputs> tried;
    for (TensorInfo output : signature_.outputs) {
      if (!can_hold_scores(output) || (!options_.output.empty() && output.name != options_.output))
        continue;
      Shape& shape = output.shape;
      if (shape.size() > 1 && shape[0] == -1 && signature_.inputs[0].shape[0] == -1) shape[0] = 1;
      if (!output.has_rank || std::ranges::count(shape, -1) > 0) {
        if (!tried) tried = try_model();
        shape = (*tried)[output.name].shape();
      }
      shape = {setup_.batch, row_length(shape, setup_.batch)};
      if (shape[1] > 0) rows.push_back(std::move(output));
    }
    return rows;
  }

  /// Of several, logits beside their probabilities need no name.
  TensorInfo choose_output() {
    if (!options_.output.empty() &&
        std::ranges::count(signature_.outputs, options_.output, &TensorInfo::name) == 0) {
      fail(ErrorCode::kUnknownName, "there is no output '{}'; the outputs are {:.500}",
           options_.output, describe(signature_.outputs));
    }
    std::vector<TensorInfo> rows = find_rows();
    // A detector has a row too, beside its boxes.
    const bool has_other_scores =
        options_.output.empty() &&
        std::ranges::count_if(signature_.outputs, can_hold_scores) > std::ssize(rows);
    if (rows.size() == 2 && rows[0].shape == rows[1].shape &&
        is_activated(rows[0]) != is_activated(rows[1]))
      std::erase_if(rows, std::not_fn(is_activated));
    if (rows.empty() && std::ranges::any_of(signature_.outputs, is_ranked))
      refuse("; it picks its own best classes, so export it without that last step");
    if (rows.size() != 1 || has_other_scores)
      refuse(rows.empty() ? "" : "; name the output to use");
    if (options_.output.empty() && signature_.outputs.size() > 1) {
      recipe_.notices.push_back(fmt::format("the model has {} outputs; using '{}'",
                                            signature_.outputs.size(), rows[0].name));
    }
    recipe_.output = rows[0].name;
    recipe_.classes = rows[0].shape[1];
    return rows[0];
  }

  std::int64_t built_in_top(bool is_multi_label) const {
    const auto scores = std::ranges::find(signature_.outputs, "scores", &TensorInfo::name);
    if (scores == signature_.outputs.end()) refuse();
    if (!options_.activation.empty() || !options_.output.empty())
      fail(ErrorCode::kInvalidArgument,
           "the model was loaded with a Postprocess, which chose its output and activation");
    const auto is_softmax = [](const RecipeEntry& entry) {
      return entry.setting == "activation" && entry.value == "softmax";
    };
    if (is_multi_label && std::ranges::any_of(recipe_.entries, is_softmax))
      fail(ErrorCode::kInvalidArgument,
           "multi-label scores are sigmoids, but the model's Postprocess applies a softmax");
    const std::int64_t top = scores->shape.back();
    if (options_.top > top)
      fail(ErrorCode::kInvalidArgument, "top is {}, but the model's Postprocess keeps only {}",
           options_.top.value_or(0), top);
    return top;
  }

  void decide_top(std::int64_t most, bool is_multi_label) {
    const std::optional<int> given = options_.top;
    if (given && (*given < 1 || *given > most))
      fail(ErrorCode::kInvalidArgument, "top is {}, but must be from 1 to the model's {} classes",
           *given, most);
    const bool is_stated = !is_multi_label && metadata_.top > 0;
    const std::int64_t usual = is_multi_label ? most : kUsualTop;
    setup_.top =
        given.value_or(std::min<std::int64_t>(is_stated ? metadata_.top.value_or(0) : usual, most));
    top_source_ = is_stated ? "metadata" : "default";
    if (given) top_source_ = "given";
  }

  void decide_scores(const TensorInfo& output, bool is_multi_label) {
    if (metadata_.hierarchical && options_.activation.empty()) {
      fail(ErrorCode::kUnsupported,
           "the model's output joins several classifications, which no one "
           "softmax suits; set activation to none for its raw scores");
    }
    const bool wants_sigmoid = is_multi_label && options_.activation.empty();
    const bool adds_sigmoid = wants_sigmoid && !is_activated(output);
    if (wants_sigmoid && output.producer == "softmax") {
      recipe_.notices.emplace_back(
          "the model ends in a softmax, so no sigmoid is applied, and its scores add up to 1");
    }
    // Accuracy needs the best five, however few are returned.
    const std::int64_t ranked = std::max(setup_.top, std::min(kUsualTop, recipe_.classes));
    load_options_.postprocess = {.activation = adds_sigmoid ? "sigmoid" : options_.activation,
                                 .top = static_cast<int>(ranked)};
    setup_.postprocessor = make_postprocessor(output, load_options_);
    adopt(setup_.postprocessor->recipe());
    if (adds_sigmoid && !options_.multi_label) record("activation", "sigmoid", "metadata");
  }

  void decide_threshold(bool is_multi_label) {
    record("top", std::to_string(setup_.top), top_source_);
    if (options_.threshold && !std::isfinite(*options_.threshold))
      fail(ErrorCode::kInvalidArgument, "the threshold is {}, but must be finite",
           *options_.threshold);
    if (!options_.threshold && !is_multi_label) return;
    const float threshold = options_.threshold.value_or(metadata_.threshold.value_or(0.5F));
    const char* unstated = metadata_.threshold ? "metadata" : "default";
    record("threshold", fmt::format("{}", threshold), options_.threshold ? "given" : unstated);
    setup_.threshold = threshold;
  }

  void decide_labels() {
    setup_.names = choose_labels(metadata_, options_, recipe_.classes, recipe_.notices);
    const Labels& labels = setup_.names.labels;
    const bool is_given = !options_.labels.empty() || !options_.labels_file.empty();
    if (labels.empty())
      return record("labels", fmt::format("indices 0 to {}", recipe_.classes - 1), "default");
    record("labels",
           fmt::format("{}, from '{}' to '{}'", labels.size(), labels.front().name,
                       labels.back().name),
           is_given ? "given" : "metadata");
  }

  Setup& setup_;
  Recipe& recipe_;
  const ClassifierOptions& options_;
  const Signature& signature_;
  const Metadata& metadata_;
  LoadOptions load_options_;
  std::string top_source_;
};

}  // namespace

Setup::Setup(const Model& model, Session* session, const ClassifierOptions& options)
    : model(model) {
  Decisions(*this, options).make();
  Session fresh = model.session();
  if (session || !fresh.variables().empty())
    shared = std::make_shared<SharedRunner>((session ? *session : fresh).runner(signature));
}

Tensor repeated(const TensorView& tensor, std::int64_t count) {
  Shape shape = tensor.shape();
  shape[0] *= count;
  Tensor copies(tensor.dtype(), std::move(shape));
  auto target = copies.mutable_bytes().begin();
  for (std::int64_t i = 0; i < count; ++i) target = std::ranges::copy(tensor.bytes(), target).out;
  return copies;
}

}  // namespace sanderling::vision
