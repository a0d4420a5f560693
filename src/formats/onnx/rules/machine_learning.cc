// The features and linear models of ai.onnx.ml.
#include <cmath>

#include "formats/indexing.h"
#include "formats/logic.h"
#include "formats/onnx/graph_importer.h"
#include "formats/onnx/rules.h"
#include "graph/elements.h"
#include "ops/look_up.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/softmax.h"

namespace sanderling::onnx {
namespace {

using formats::Relation;

template <typename T>
Tensor as_list(const std::vector<T>& values) {
  return make_tensor(values, {std::ssize(values)});
}

Tensor string_list(Operator& op, std::string_view name) {
  const std::vector<std::string_view> texts = op.texts(name);
  return as_list(std::vector<std::string>(texts.begin(), texts.end()));
}

/// A list attribute with one number for all features, or one for each.
Value* per_feature(Builder& builder, const Tensor& list) {
  return builder.constant(list.size() == 1 ? reshaped(list, {}) : list);
}

Value* float_input(Operator& op) {
  return formats::cast(op.builder(), op.input(0), DType::kFloat32);
}

Results array_feature_extractor(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  if (x->rank() == 1) x = ops::unsqueeze(builder, x, {0});
  return builder.add(ops::Gather{x->rank() - 1}, {x, formats::flatten(builder, op.input(1))});
}

Results binarizer(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  Value* is_above = formats::compare_with_number(builder, Relation::kGreater,
                                                 formats::cast(builder, x, DType::kFloat64),
                                                 op.real("threshold", 0));
  return formats::cast(builder, is_above, x->dtype());
}

Results scaler(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0)->dtype() == DType::kFloat64 ? op.input(0) : float_input(op);
  const auto attribute = [&](std::string_view name, float fallback) {
    return formats::cast(
        builder, per_feature(builder, as_list(op.reals(name, std::vector{fallback}))), x->dtype());
  };
  x = ops::binary(builder, BinaryFunction::kSubtract, x, attribute("offset", 0));
  x = ops::binary(builder, BinaryFunction::kMultiply, x, attribute("scale", 1));
  return formats::cast(builder, x, DType::kFloat32);
}

Results imputer(Operator& op) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  const bool is_real = is_float(x->dtype());
  const Tensor fill = is_real ? as_list(op.reals("imputed_value_floats"))
                              : as_list(op.integers("imputed_value_int64s"));
  const float real = op.real("replaced_value_float", 0);
  const Integers integer = {op.integer("replaced_value_int64", 0)};
  const auto like_x = [&](const Tensor& list) {
    return formats::cast(builder, per_feature(builder, list), x->dtype());
  };
  Value* is_missing =
      is_real && std::isnan(real)
          ? formats::compare(builder, Relation::kNotEqual, x, x)
          : formats::compare(builder, Relation::kEqual, x,
                             like_x(is_real ? as_list(std::vector{real}) : as_list(integer)));
  return formats::select(builder, is_missing, like_x(fill), x);
}

Results normalizer(Operator& op) {
  enum class Norm { kMax, kL1, kL2 };
  const Norm norm =
      op.choice<Norm>("norm", {{"MAX", Norm::kMax}, {"L1", Norm::kL1}, {"L2", Norm::kL2}});
  Builder& builder = op.builder();
  Value* x = float_input(op);
  require(x->rank() == 1 || x->rank() == 2, "the input must have rank 1 or 2");
  Value* terms = x;
  if (norm == Norm::kL1) terms = formats::unary(builder, UnaryFunction::kAbs, x);
  if (norm == Norm::kL2) terms = ops::binary(builder, BinaryFunction::kMultiply, x, x);
  Value* divisor = formats::reduce(
      builder, norm == Norm::kMax ? ReduceFunction::kMaximum : ReduceFunction::kSum, terms, {-1});
  if (norm == Norm::kL2) divisor = formats::unary(builder, UnaryFunction::kSqrt, divisor);
  Value* is_zero = formats::compare_with_number(builder, Relation::kEqual, divisor, 0);
  return formats::select(builder, is_zero, x,
                         ops::binary(builder, BinaryFunction::kDivide, x, divisor));
}

Tensor reversed(const Tensor& list) {
  const auto count = static_cast<std::int64_t>(list.size());
  Tensor result(list.dtype(), {count});
  for (std::int64_t i = 0; i < count; ++i) copy_elements(list, i, result, count - 1 - i, 1);
  return result;
}

/// Of two equal keys the last counts.
Value* map_keys(Operator& op, Tensor keys, const Tensor& values, const Tensor& fallback) {
  Builder& builder = op.builder();
  Value* x = op.input(0);
  if (is_integer(keys.dtype()) && is_integer(x->dtype())) {
    keys = as_list(Reader(keys).integers());
    x = formats::cast(builder, x, DType::kInt64);
  }
  const auto table =
      std::make_shared<const ops::SortedTable>(reversed(keys), reversed(values), op.scope().stop());
  return builder.add(ops::LookUp{table}, {x, builder.constant(fallback)});
}

/// The value for a key that is not listed.
Tensor default_label(Operator& op, DType dtype) {
  op.ignore({"default_string", "default_int64", "default_float"});
  if (op.has("default_tensor")) return op.tensor("default_tensor");
  if (dtype == DType::kString) {
    return as_list(std::vector{
        std::string(op.text("default_string", op.has("default_string") ? "" : "_Unused"))});
  }
  Tensor number(dtype, {1});
  if (is_float(dtype)) {
    Writer(number).set_real(0, op.real("default_float", -0.0F));
  } else {
    Writer(number).set_integer(0, op.integer("default_int64", -1));
  }
  return number;
}

/// Whichever of the attributes that begin with `prefix` the node has.
Tensor label_list(Operator& op, const std::string& prefix) {
  if (op.has(prefix + "_strings")) return string_list(op, prefix + "_strings");
  if (op.has(prefix + "_int64s")) return as_list(op.integers(prefix + "_int64s"));
  if (op.has(prefix + "_floats")) return as_list(op.reals(prefix + "_floats"));
  return op.tensor(prefix + "_tensor");
}

Results label_encoder(Operator& op) {
  support(op.domain_version() >= 2, "version 1");
  const Tensor values = label_list(op, "values");
  return map_keys(op, label_list(op, "keys"), values, default_label(op, values.dtype()));
}

Results category_mapper(Operator& op) {
  Tensor keys = string_list(op, "cats_strings");
  Tensor values = as_list(op.integers("cats_int64s"));
  if (op.input(0)->dtype() != DType::kString) std::swap(keys, values);
  return map_keys(op, keys, values, default_label(op, values.dtype()));
}

/// A row of `count` scores for each row of the input.
Value* linear_scores(Operator& op, std::int64_t count) {
  Builder& builder = op.builder();
  Value* x = float_input(op);
  if (x->rank() == 1) x = ops::unsqueeze(builder, x, {0});
  formats::require_rank(x, 2, "input");
  const std::vector<float> coefficients = op.reals("coefficients");
  require(count > 0 && std::ssize(coefficients) % count == 0, "{} coefficients do not make {} rows",
          coefficients.size(), count);
  Value* weights =
      builder.constant(make_tensor(coefficients, {count, std::ssize(coefficients) / count}));
  Value* bias = op.has("intercepts") ? builder.constant(as_list(op.reals("intercepts"))) : nullptr;
  return builder.add(ops::MatMul{.transpose_b = true}, {x, weights, bias});
}

Results linear_regressor(Operator& op) {
  op.choice<bool>("post_transform", {{"NONE", true}});
  return linear_scores(op, op.integer("targets", 1));
}

Results linear_classifier(Operator& op) {
  enum class Transform { kNone, kLogistic, kSoftmax };
  const auto transform = op.choice<Transform>("post_transform", {{"NONE", Transform::kNone},
                                                                 {"LOGISTIC", Transform::kLogistic},
                                                                 {"SOFTMAX", Transform::kSoftmax}});
  op.ignore({"multi_class"});
  Builder& builder = op.builder();
  const Tensor labels = op.has("classlabels_strings") ? string_list(op, "classlabels_strings")
                                                      : as_list(op.integers("classlabels_ints"));
  support(labels.size() > 1 && op.reals("intercepts", std::vector<float>()).size() == labels.size(),
          "other than one intercept for each of several classes");
  Value* scores = linear_scores(op, labels.shape()[0]);
  Value* best = formats::top_k(builder, scores, ops::integers(builder, {1}), 1, true).second;
  Value* label =
      builder.add(ops::Gather{0}, {builder.constant(labels), formats::flatten(builder, best)});
  if (transform == Transform::kLogistic)
    scores = formats::unary(builder, UnaryFunction::kSigmoid, scores);
  if (transform == Transform::kSoftmax) scores = builder.add(ops::Softmax{1}, {scores});
  return std::vector{label, scores};
}

constexpr Rule kRules[] = {
    {"ai.onnx.ml.ArrayFeatureExtractor", array_feature_extractor},
    {"ai.onnx.ml.Binarizer", binarizer},
    {"ai.onnx.ml.CategoryMapper", category_mapper},
    {"ai.onnx.ml.Imputer", imputer},
    {"ai.onnx.ml.LabelEncoder", label_encoder},
    {"ai.onnx.ml.LinearClassifier", linear_classifier},
    {"ai.onnx.ml.LinearRegressor", linear_regressor},
    {"ai.onnx.ml.Normalizer", normalizer},
    {"ai.onnx.ml.Scaler", scaler},
};

}  // namespace

std::span<const Rule> machine_learning_rules() { return kRules; }

}  // namespace sanderling::onnx
