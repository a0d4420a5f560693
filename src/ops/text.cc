#include "ops/text.h"

#include <algorithm>
#include <locale>

#include "base/strings.h"
#include "graph/evaluate.h"
#include "graph/infer.h"
#include "ops/indexing.h"
#include "ops/walk.h"

namespace sanderling::ops {
namespace {

const Type& string_operand(const InferContext& context, int index) {
  const Type& type = context.input(index);
  context.require(type.dtype() == DType::kString, "operand {} must hold strings", index);
  return type;
}

std::string_view without_outer_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

/// Calls `take(index, piece)` for each piece, and returns their number.
template <typename Take>
std::int64_t split_string(const SplitStrings& op, std::string_view text, const Take& take) {
  const bool at_spaces = op.delimiter.empty();
  const std::string_view delimiter = at_spaces ? " " : std::string_view(op.delimiter);
  if (at_spaces) text = without_outer_spaces(text);
  if (text.empty()) return 0;
  for (std::int64_t index = 0;; ++index) {
    const std::size_t end = index == op.most_splits ? std::string_view::npos : text.find(delimiter);
    take(index, text.substr(0, end));
    if (end == std::string_view::npos) return index + 1;
    text.remove_prefix(at_spaces ? text.find_first_not_of(' ', end) : end + delimiter.size());
  }
}

}  // namespace

void JoinStrings::infer(InferContext& context) const {
  const Type& a = string_operand(context, 0);
  context.add_output(
      {a.encoding, broadcast_shapes(context, a.shape, string_operand(context, 1).shape)});
}

void JoinStrings::reference(EvalContext& context) const {
  const Tensor& a = context.input(0);
  const Tensor& b = context.input(1);
  StridedWalk a_walk = StridedWalk::broadcasting(a.shape(), context.output().shape());
  StridedWalk b_walk = StridedWalk::broadcasting(b.shape(), context.output().shape());
  for (std::int64_t i = 0; i < std::ssize(context.output()); ++i) {
    const std::string& first = a.values<std::string>()[a_walk.next()];
    const std::string& second = b.values<std::string>()[b_walk.next()];
    set_string(context.output(), i, first, second);
    context.poll(std::ssize(first) + std::ssize(second) + 1);
  }
}

void SplitStrings::infer(InferContext& context) const {
  const Type& x = string_operand(context, 0);
  Type pieces = x;
  pieces.shape.push_back(Dim::unknown());
  context.add_output(std::move(pieces));
  context.add_output({Encoding{DType::kInt64}, x.shape});
}

void SplitStrings::reference(EvalContext& context) const {
  const auto texts = context.input(0).values<std::string>();
  Shape shape = context.input(0).shape();
  Tensor counts = allocate_tensor(DType::kInt64, shape);
  std::int64_t width = 0;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::int64_t count = split_string(*this, texts[i], [&](auto, auto) { context.poll(); });
    counts.mutable_values<std::int64_t>()[i] = count;
    width = std::max(width, count);
    context.poll();
  }
  shape.push_back(width);
  Tensor pieces(DType::kString, shape);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    split_string(*this, texts[i], [&](std::int64_t index, std::string_view piece) {
      set_string(pieces, static_cast<std::int64_t>(i) * width + index, piece);
      context.poll(std::ssize(piece) + 1);
    });
  }
  context.set_output(0, pieces);
  context.set_output(1, counts);
}

std::string change_case(const std::string& text, LetterCase letter_case) {
  if (letter_case == LetterCase::kUnchanged || text.empty()) return text;
  static const std::locale unicode("C.UTF-8");
  const auto& codec = std::use_facet<std::codecvt<wchar_t, char, std::mbstate_t>>(unicode);
  std::mbstate_t state = {};
  std::wstring wide(text.size(), 0);
  const char* read = nullptr;
  wchar_t* wide_end = nullptr;
  const auto outcome = codec.in(state, text.data(), text.data() + text.size(), read, wide.data(),
                                wide.data() + wide.size(), wide_end);
  if (outcome != std::codecvt_base::ok || std::mbsinit(&state) == 0) {
    fail(ErrorCode::kInvalidArgument, "a string is not valid UTF-8");
  }
  const auto& letters = std::use_facet<std::ctype<wchar_t>>(unicode);
  letter_case == LetterCase::kLower ? letters.tolower(wide.data(), wide_end)
                                    : letters.toupper(wide.data(), wide_end);
  std::string changed(text.size() * codec.max_length(), 0);
  const wchar_t* wide_read = nullptr;
  char* end = nullptr;
  codec.out(state, wide.data(), wide_end, wide_read, changed.data(),
            changed.data() + changed.size(), end);
  return {changed.data(), end};
}

void NormalizeStrings::infer(InferContext& context) const {
  Type x = string_operand(context, 0);
  context.require(x.rank() == 1 || (x.rank() == 2 && !provably_differ(x.shape[0], 1)),
                  "the operand must be one row");
  x.shape.back() = Dim::unknown();
  context.add_output(std::move(x));
}

void NormalizeStrings::reference(EvalContext& context) const {
  Shape shape = context.input(0).shape();
  if (shape.size() == 2 && shape[0] != 1) {
    fail(ErrorCode::kWrongShape, "the operand must be one row, not shape {}", to_string(shape));
  }
  std::vector<std::string> kept;
  for (const std::string& text : context.input(0).values<std::string>()) {
    if (stop_words.empty() || !stop_words.contains(change_case(text, compared_case))) {
      kept.push_back(change_case(text, result_case));
    }
    context.poll(std::ssize(text) + 1);
  }
  if (kept.empty()) kept.emplace_back();
  shape.back() = std::ssize(kept);
  context.set_output(0, make_tensor(kept, shape));
}

}  // namespace sanderling::ops
