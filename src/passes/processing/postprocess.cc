#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "ops/best_classes.h"
#include "ops/build.h"
#include "ops/quantize.h"
#include "ops/softmax.h"
#include "passes/processing/processing.h"
#include "passes/processing/settings.h"

namespace sanderling::passes {
namespace {

/// The class count of [C], [N, C], [N, C, 1, 1], [N, 1, 1, C] and the like.
std::int64_t count_classes(const Value& x, const TensorInfo& output) {
  if (output.producer == "top_k")
    fail(ErrorCode::kUnsupported, "output '{}' holds the best scores, not one for each class",
         output.name);
  const Shape shape = to_shape(x.shape());
  const std::span row = std::span(shape).subspan(shape.size() > 1 ? 1 : 0);
  const std::int64_t longest = row.empty() ? 0 : std::ranges::max(row);
  // Plain wide integers are class numbers or counts.
  const bool holds_scores = is_float(x.dtype()) || x.type().is_quantized() || is_8_bit(x.dtype());
  if (x.type().is_ranked_tensor() && holds_scores && longest > 0 &&
      std::ranges::count(row, 1) + (longest > 1 ? 1 : 0) == std::ssize(row))
    return longest;
  fail(ErrorCode::kUnsupported, "output '{}' is {}, which is not a row of scores for each image",
       output.name, to_string(x.type()));
}

/// "softmax", "sigmoid" or "none".
std::string choose_activation(const TensorInfo& output, const Metadata& metadata,
                              std::string_view requested, Recipe& recipe) {
  const bool is_activated = output.producer == "softmax" || output.producer == "sigmoid";
  std::string chosen = is_activated ? "none" : "softmax";
  std::string_view source = requested.empty() ? kFromModel : kGiven;
  if (!requested.empty()) {
    chosen = std::array{"softmax", "sigmoid",
                        "none"}[choose("activation", requested, {"softmax", "sigmoid", "none"})];
    if (is_activated && chosen != "none") {
      recipe.notices.push_back(
          fmt::format("the model already ends in a {}; {} is applied after it, as asked",
                      output.producer, chosen));
    }
  } else if (metadata.hierarchical) {
    fail(ErrorCode::kUnsupported,
         "the model's output joins several classifications, which no one softmax suits; set "
         "activation to none for its raw scores");
  } else if (!is_activated && metadata.multi_label) {
    chosen = "sigmoid";
    source = kFromMetadata;
  } else if (!is_activated && recipe.classes == 1) {
    fail(ErrorCode::kInvalidArgument,
         "the model gives one score, whose softmax is always 1; set activation to sigmoid or none");
  } else if (!is_activated) {
    recipe.notices.emplace_back(
        "the model does not end in a softmax, so one is applied to its output");
  }
  recipe.entries.push_back(
      {"activation",
       is_activated ? fmt::format("{}, after the model's own {}", chosen, output.producer) : chosen,
       std::string(source)});
  return chosen;
}

std::int64_t choose_top(std::optional<int> top, Recipe& recipe) {
  constexpr std::int64_t kDefaultTop = 5;
  if (top && (*top < 1 || *top > recipe.classes)) {
    fail(ErrorCode::kInvalidArgument, "top is {}, but must be from 1 to the model's {} classes",
         *top, recipe.classes);
  }
  const std::int64_t count = top ? *top : std::min(kDefaultTop, recipe.classes);
  recipe.entries.push_back({"top", std::to_string(count), std::string(top ? kGiven : kDefault)});
  return count;
}

}  // namespace

std::vector<Value*> add_postprocess(Builder& builder, Value* x, const TensorInfo& output,
                                    const Metadata& metadata, const Postprocess& options,
                                    Recipe& recipe) {
  recipe.output = output.name;
  recipe.classes = count_classes(*x, output);
  const std::string activation = choose_activation(output, metadata, options.activation, recipe);

  builder.begin_source({"postprocess/scores", "Postprocess", "postprocess/scores"});
  if (x->type().is_quantized()) x = builder.add(ops::Dequantize{}, {x});
  if (x->dtype() != DType::kFloat32) x = builder.add(ops::Cast{DType::kFloat32}, {x});
  x = ops::reshape(builder, x, {x->rank() > 1 ? ops::axis_sizes(x)[0] : 1, recipe.classes});
  Value* scores = x;
  if (activation == "softmax") scores = builder.add(ops::Softmax{1}, {x});
  if (activation == "sigmoid")
    scores = builder.add(ops::Unary{ops::Unary::Function::kSigmoid}, {x});

  builder.begin_source({"postprocess/top", "Postprocess", "postprocess/top"});
  return builder.add_node(ops::BestClasses{choose_top(options.top, recipe)}, {x, scores});
}

}  // namespace sanderling::passes
