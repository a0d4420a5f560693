// Einstein summation. Operands are multiplied in pairs from left to right, by matrix products.
#include "formats/einsum.h"

#include <algorithm>
#include <string>

#include "base/limits.h"
#include "formats/indexing.h"
#include "formats/refusals.h"
#include "ops/algebra.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/shape.h"

namespace sanderling::formats {
namespace {

/// A character for each axis. The axes under an ellipsis have codes that sort before every letter.
using Labels = std::string;

struct Term {
  Value* value;
  Labels labels;
};

constexpr std::string_view kEllipsis = "...";
constexpr int kMostTerms = 1024;

bool has_label(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

/// The labels that are among `others`.
Labels within(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return !has_label(others, label); });
  return labels;
}

Labels without(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return has_label(others, label); });
  return labels;
}

bool is_letter(char label) {
  return (label >= 'a' && label <= 'z') || (label >= 'A' && label <= 'Z');
}

/// The last `count` of the ellipsis's labels, so that shorter ones broadcast as in NumPy.
Labels ellipsis_labels(std::int64_t count) {
  Labels labels;
  for (std::int64_t i = kMaxRank - count; i < kMaxRank; ++i) labels += static_cast<char>(i + 1);
  return labels;
}

/// Puts `ellipsis` in place of the three dots, if the text has them.
Labels read_labels(std::string text, const Labels& ellipsis) {
  const std::size_t dots = text.find(kEllipsis);
  if (dots != Labels::npos) text.erase(dots, kEllipsis.size());
  require(text.size() <= kMaxRank && std::ranges::all_of(text, is_letter),
          "a term of the equation must be at most {} letters and one ellipsis", kMaxRank);
  return dots == Labels::npos ? text : text.insert(dots, ellipsis);
}

std::vector<Term> read_terms(std::span<Value* const> operands, std::string_view text) {
  require(std::ranges::count(text, ',') + 1 == std::ssize(operands),
          "the equation must have a term for each of the {} inputs", std::ssize(operands));
  support(std::ssize(operands) <= kMostTerms, "more than {} inputs", kMostTerms);
  std::vector<Term> terms;
  for (int i = 0; i < std::ssize(operands); ++i) {
    const std::string written(text.substr(0, text.find(',')));
    text.remove_prefix(std::min(written.size() + 1, text.size()));
    Value* x = operands[i];
    const std::int64_t unnamed = x->rank() - std::ranges::count_if(written, is_letter);
    terms.push_back({x, read_labels(written, ellipsis_labels(unnamed))});
    require(std::ssize(terms.back().labels) == x->rank(), "term '{}' does not fit shape {}",
            written, to_string(x->shape()));
  }
  return terms;
}

/// Without a written output, it is the ellipsis and then the letters that appear once, in order.
Labels read_output(const std::vector<Term>& terms, std::optional<std::string> written) {
  Labels used;
  for (const Term& term : terms) used += term.labels;
  const Labels ellipsis = within(ellipsis_labels(kMaxRank), used);
  if (!written) {
    Labels output = ellipsis;
    for (char label = 'A'; label <= 'z'; ++label) {
      if (std::ranges::count(used, label) == 1) output += label;
    }
    return output;
  }
  Labels output = read_labels(*written, ellipsis);
  for (const char label : output) {
    require(has_label(used, label) && std::ranges::count(output, label) == 1,
            "the output's label '{}' is repeated, or is in no input", label);
  }
  return output;
}

Integers axes_of(const Term& term, const Labels& labels) {
  Integers axes;
  for (const char label : labels)
    axes.push_back(static_cast<std::int64_t>(term.labels.find(label)));
  return axes;
}

/// Expressions in axis_sizes(term.value).
Dims label_sizes(const Term& term, const Labels& labels) {
  const Dims all = ops::axis_sizes(term.value);
  Dims sizes;
  for (const std::int64_t axis : axes_of(term, labels)) sizes.push_back(all[axis]);
  return sizes;
}

Term in_order(Builder& builder, const Term& term, const Labels& order) {
  if (term.labels == order) return term;
  return {transpose(builder, term.value, axes_of(term, order)), order};
}

/// Keeps the diagonal of the two axes, and puts it first.
Term take_diagonal(Builder& builder, const Term& term, std::int64_t first, std::int64_t second) {
  Integers axes = {first, second};
  Labels labels(1, term.labels[first]);
  for (std::int64_t axis = 0; axis < term.value->rank(); ++axis) {
    if (axis == first || axis == second) continue;
    axes.push_back(axis);
    labels += term.labels[axis];
  }
  Value* x = transpose(builder, term.value, axes);
  Dims square = ops::axis_sizes(x);
  require(!provably_differ(square[0], square[1]), "a repeated label has two sizes in shape {}",
          to_string(term.value->shape()));
  square[1] = square[0];  // The reshape checks the same in a run.
  Value* places = range(builder, x, square[0]);
  return {take(builder, ops::reshape(builder, x, square), {places, places}), labels};
}

/// Leaves each label once, and sums over those that are not `needed`.
Term simplify(Builder& builder, Term term, const Labels& needed) {
  for (const char label : Labels(term.labels)) {
    const auto first = static_cast<std::int64_t>(term.labels.find(label));
    const auto last = static_cast<std::int64_t>(term.labels.rfind(label));
    if (first != last) term = take_diagonal(builder, term, first, last);
  }
  const Integers summed = axes_of(term, without(term.labels, needed));
  if (summed.empty()) return term;
  const ops::Reduce sum = {ops::Reduce::Function::kSum, /*keep_dims=*/false};
  return {builder.add(sum, {term.value, ops::integers(builder, summed)}),
          within(term.labels, needed)};
}

/// The term with these labels in this order, and size 1 for those that it lacks.
Value* spread_over(Builder& builder, const Term& term, const Labels& labels) {
  Value* x = in_order(builder, term, within(labels, term.labels)).value;
  const Integers added = axes_of({nullptr, labels}, without(labels, term.labels));
  return added.empty() ? x : ops::unsqueeze(builder, x, added);
}

/// Stretches the axes of size 1 among `labels` to their sizes in `other`.
Term broadcast_to(Builder& builder, const Term& term, const Term& other, const Labels& labels) {
  Dims sizes(term.labels.size(), 1);
  const Dims wanted = label_sizes(other, labels);
  for (std::size_t i = 0; i < labels.size(); ++i) sizes[term.labels.find(labels[i])] = wanted[i];
  return {builder.add(ops::Expand{}, {term.value, ops::sizes(builder, other.value, sizes)}),
          term.labels};
}

/// Whether merging the summed axes could hide that one broadcasts. MatMul checks a single one.
bool may_broadcast(const Term& a, const Term& b, const Labels& summed) {
  return std::ranges::any_of(summed, [&](char label) {
    const Dim& first = a.value->shape()[a.labels.find(label)];
    const Dim& second = b.value->shape()[b.labels.find(label)];
    return first != second && (summed.size() > 1 || first == 1 || second == 1);
  });
}

Value* as_matrices(Builder& builder, const Term& term, const Labels& batch, const Labels& rows,
                   const Labels& columns) {
  const Term ordered = in_order(builder, term, batch + rows + columns);
  if (rows.size() == 1 && columns.size() == 1) return ordered.value;
  Dims shape = label_sizes(ordered, batch);
  shape.push_back(product(label_sizes(ordered, rows)));
  shape.push_back(product(label_sizes(ordered, columns)));
  return ops::reshape(builder, ordered.value, std::move(shape));
}

/// Multiplies two simplified terms, and sums over the shared labels that are not `needed`.
Term contract(Builder& builder, Term a, Term b, const Labels& needed) {
  const Labels batch = within(within(a.labels, b.labels), needed);
  const Labels summed = without(a.labels, needed);
  const Labels rows = without(a.labels, b.labels);
  const Labels columns = without(b.labels, a.labels);
  if (summed.empty()) {
    const Labels all = a.labels + columns;
    return {ops::binary(builder, ops::Binary::Function::kMultiply, spread_over(builder, a, all),
                        spread_over(builder, b, all)),
            all};
  }
  if (may_broadcast(a, b, summed)) {
    a = broadcast_to(builder, a, b, summed);
    b = broadcast_to(builder, b, a, summed);
  }
  Value* left = as_matrices(builder, a, batch, rows, summed);
  const bool is_transposed = is_float(b.value->dtype()) && has_label(summed, b.labels.back());
  Value* y =
      is_transposed
          ? builder.add(ops::MatMul{true}, {left, as_matrices(builder, b, batch, columns, summed)})
          : multiply_matrices(builder, left, as_matrices(builder, b, batch, summed, columns));
  if (rows.size() == 1 && columns.size() == 1) return {y, batch + rows + columns};
  Value* sizes =
      builder.add(ops::Concat{0}, {ops::sizes(builder, y, label_sizes({y, batch}, batch)),
                                   ops::sizes(builder, a.value, label_sizes(a, rows)),
                                   ops::sizes(builder, b.value, label_sizes(b, columns))});
  return {builder.add(ops::Reshape{}, {y, sizes}), batch + rows + columns};
}

}  // namespace

Value* multiply_matrices(Builder& builder, Value* a, Value* b,
                         const std::optional<Encoding>& result) {
  Integers added_axes;
  if (a->rank() == 1) {
    a = ops::unsqueeze(builder, a, {0});
    added_axes.push_back(-2);
  }
  if (b->rank() == 1) {
    b = ops::unsqueeze(builder, b, {1});
    added_axes.push_back(-1);
  }
  const bool is_plain_integer = is_integer(a->dtype()) && !a->type().is_quantized();
  Value* y =
      builder.add(is_plain_integer ? Op(ops::WrappingMatMul{}) : ops::MatMul{}, {a, b}, result);
  return added_axes.empty() ? y : ops::squeeze(builder, y, added_axes);
}

Value* einsum(Builder& builder, std::string equation, std::span<Value* const> operands) {
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  const std::vector<Term> terms = read_terms(operands, equation.substr(0, arrow));
  const Labels output = read_output(
      terms, arrow == Labels::npos ? std::nullopt : std::optional(equation.substr(arrow + 2)));

  // Element i holds the labels that matter once the terms up to i are multiplied.
  std::vector<Labels> needed(terms.size(), output);
  for (std::size_t i = terms.size() - 1; i > 0; --i) {
    needed[i - 1] = needed[i] + without(terms[i].labels, needed[i]);
  }
  Term result = simplify(builder, terms[0], needed[0]);
  for (std::size_t i = 1; i < terms.size(); ++i) {
    const Term next = simplify(builder, terms[i], needed[i] + result.labels);
    result = contract(builder, result, next, needed[i]);
  }
  return in_order(builder, result, output).value;
}

}  // namespace sanderling::formats
