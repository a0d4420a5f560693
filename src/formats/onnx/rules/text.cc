#include "ops/text.h"

#include "base/limits.h"
#include "formats/indexing.h"
#include "formats/onnx/rules.h"
#include "ops/movement.h"
#include "ops/ngrams.h"

namespace sanderling::onnx {
namespace {

using ops::LetterCase;
using ops::NgramTree;

Results join_strings(Operator& op) {
  return op.builder().add(ops::JoinStrings{}, {op.input(0), op.input(1)});
}

Results split_strings(Operator& op) {
  const ops::SplitStrings split = {std::string(op.text("delimiter", "")),
                                   op.integer("maxsplit", -1)};
  return op.builder().add_node(split, {op.input(0)});
}

Results normalize_strings(Operator& op) {
  const std::string_view locale = op.text("locale", "");
  // Their i has other capitals.
  support(!locale.starts_with("tr") && !locale.starts_with("az"), "locale '{}'", locale);
  ops::NormalizeStrings normalize = {
      {},
      op.flag("is_case_sensitive") ? LetterCase::kUnchanged : LetterCase::kLower,
      op.choice<LetterCase>("case_change_action", {{"NONE", LetterCase::kUnchanged},
                                                   {"LOWER", LetterCase::kLower},
                                                   {"UPPER", LetterCase::kUpper}})};
  if (op.has("stopwords")) {
    for (const std::string_view word : op.texts("stopwords")) {
      normalize.stop_words.insert(ops::change_case(std::string(word), normalize.compared_case));
    }
  }
  return op.builder().add(std::move(normalize), {op.input(0)});
}

std::vector<NgramTree::Token> token_pool(Operator& op) {
  std::vector<NgramTree::Token> pool;
  if (op.input(0)->dtype() == DType::kString) {
    for (const std::string_view token : op.texts("pool_strings"))
      pool.emplace_back(std::string(token));
  } else {
    for (const std::int64_t token : op.integers("pool_int64s")) pool.emplace_back(token);
  }
  return pool;
}

/// The pool lists the tokens of the 1-grams, then those of the 2-grams, and so on.
NgramTree read_ngrams(Operator& op) {
  const std::vector<NgramTree::Token> pool = token_pool(op);
  const Integers columns = op.integers("ngram_indexes");
  const std::int64_t shortest = op.integer("min_gram_length");
  const std::int64_t longest = op.integer("max_gram_length");
  Integers starts = op.integers("ngram_counts");
  starts.push_back(std::ssize(pool));
  require(starts[0] >= 0 && std::ranges::is_sorted(starts), "ngram_counts does not fit the pool");
  NgramTree tree;
  for (const std::int64_t column : columns) {
    require(column >= 0 && column < kMaxElements, "ngram_indexes holds {}", column);
    tree.column_count = std::max(tree.column_count, column + 1);
  }
  std::size_t index = 0;
  for (std::int64_t length = 1; length < std::ssize(starts); ++length) {
    for (std::int64_t at = starts[length - 1]; at < starts[length]; at += length, ++index) {
      require(at + length <= starts[length] && index < columns.size(),
              "the pool does not fit ngram_counts and ngram_indexes");
      if (length < shortest || length > longest) continue;
      tree.add(std::span(pool).subspan(at, length), columns[index]);
    }
  }
  return tree;
}

/// The attribute lists them in the order of the pool.
Value* column_weights(Operator& op, std::int64_t column_count) {
  const std::vector<float> weights = op.reals("weights");
  const Integers columns = op.integers("ngram_indexes");
  require(weights.size() == columns.size(), "the weights do not fit ngram_indexes");
  Builder& builder = op.builder();
  Value* ones = builder.add(ops::Expand{},
                            {ops::scalar(builder, 1, {}), ops::integers(builder, {column_count})});
  return formats::put(builder, ones, {ops::integers(builder, columns)},
                      builder.constant(make_tensor(weights, {std::ssize(weights)})));
}

Results count_ngrams(Operator& op) {
  enum class Mode { kCounts, kWeights, kWeightedCounts };
  Builder& builder = op.builder();
  const ops::CountNgrams count = {std::make_shared<NgramTree>(read_ngrams(op)),
                                  op.integer("max_skip_count")};
  require(count.most_skipped >= 0, "max_skip_count is {}", count.most_skipped);
  const auto mode = op.choice<Mode>(
      "mode", {{"TF", Mode::kCounts}, {"IDF", Mode::kWeights}, {"TFIDF", Mode::kWeightedCounts}});
  Value* y = builder.add(count, {op.input(0)});
  if (mode == Mode::kWeights) y = ops::clamp(builder, y, 0, 1);
  op.ignore({"weights"});
  if (mode == Mode::kCounts || !op.has("weights")) return y;
  return ops::binary(builder, BinaryFunction::kMultiply, y,
                     column_weights(op, count.tree->column_count));
}

constexpr Rule kRules[] = {
    {"StringConcat", join_strings},
    {"StringNormalizer", normalize_strings},
    {"StringSplit", split_strings},
    {"TfIdfVectorizer", count_ngrams},
};

}  // namespace

std::span<const Rule> text_rules() { return kRules; }

}  // namespace sanderling::onnx
