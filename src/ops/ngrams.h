#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "graph/op.h"

namespace sanderling::ops {

/// Sequences of tokens, each with the column that counts it, as a prefix tree.
struct NgramTree {
  using Token = std::variant<std::int64_t, std::string>;
  static constexpr std::int64_t kNoColumn = -1;

  /// `column` is not negative.
  void add(std::span<const Token> ngram, std::int64_t column);

  /// From a node and a token to the next node. The root is node 0.
  std::map<std::pair<std::size_t, Token>, std::size_t> branches;
  std::vector<std::int64_t> columns = {kNoColumn};  ///< For each node.
  std::int64_t column_count = 0;
};

/// Operands: x, integers or strings. Counts the n-grams in each row, as float32. Their tokens are
/// evenly spaced, with up to `most_skipped` others between each two.
struct CountNgrams {
  static constexpr std::string_view kName = "count_ngrams";
  std::shared_ptr<const NgramTree> tree;
  std::int64_t most_skipped;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
