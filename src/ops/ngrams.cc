#include "ops/ngrams.h"

#include <algorithm>

#include "graph/evaluate.h"
#include "graph/infer.h"

namespace sanderling::ops {
namespace {

NgramTree::Token token_at(const Tensor& x, std::int64_t position) {
  if (x.dtype() == DType::kString) return x.values<std::string>()[position];
  return Reader(x).integer(position);
}

/// Counts the n-grams that begin at `first` and take every `step`th token before `end`.
void count_from(const NgramTree& tree, EvalContext& context, std::int64_t first, std::int64_t end,
                std::int64_t step, std::span<float> counts) {
  std::size_t node = 0;
  for (std::int64_t at = first; at < end; at += step) {
    context.poll(16);
    const auto branch = tree.branches.find({node, token_at(context.input(0), at)});
    if (branch == tree.branches.end()) return;
    node = branch->second;
    const bool was_counted = at == first && step > 1;  // One token is the same at every step.
    if (tree.columns[node] != NgramTree::kNoColumn && !was_counted) ++counts[tree.columns[node]];
  }
}

}  // namespace

void NgramTree::add(std::span<const Token> ngram, std::int64_t column) {
  std::size_t node = 0;
  for (const Token& token : ngram) {
    node = branches.try_emplace({node, token}, columns.size()).first->second;
    if (node == columns.size()) columns.push_back(kNoColumn);
  }
  columns[node] = column;
  column_count = std::max(column_count, column + 1);
}

void CountNgrams::infer(InferContext& context) const {
  const Type& x = context.input(0);
  context.require(is_integer(x.dtype()) || x.dtype() == DType::kString,
                  "tokens must be integers or strings");
  context.require(x.rank() <= 2, "the operand must be a row or a matrix");
  Dims shape = {tree->column_count};
  if (x.rank() == 2) shape.insert(shape.begin(), x.shape[0]);
  context.add_output({{DType::kFloat32}, std::move(shape)});
}

void CountNgrams::reference(EvalContext& context) const {
  const std::span<float> all_counts = context.output().mutable_values<float>();
  const std::int64_t rows = std::ssize(all_counts) / tree->column_count;
  const std::int64_t length = std::ssize(context.input(0)) / rows;
  for (std::int64_t row = 0; row < rows; ++row) {
    const std::span<float> counts =
        all_counts.subspan(row * tree->column_count, tree->column_count);
    std::ranges::fill(counts, 0);
    context.poll(tree->column_count);
    const std::int64_t end = (row + 1) * length;
    for (std::int64_t skipped = 0; skipped <= most_skipped && skipped < length; ++skipped) {
      for (std::int64_t first = row * length; first < end; ++first) {
        count_from(*tree, context, first, end, skipped + 1, counts);
      }
    }
  }
}

}  // namespace sanderling::ops
