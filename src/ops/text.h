/// Operators on tensors of strings.
#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// Operands: a and b, which broadcast as in NumPy.
struct JoinStrings {
  static constexpr std::string_view kName = "join_strings";

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

/// Operands: x. Gives each string's pieces along a new last axis, padded with empty strings, and
/// their number as int64. An empty string has no piece.
struct SplitStrings {
  static constexpr std::string_view kName = "split_strings";
  static constexpr bool kAllocatesOutputs = true;
  std::string delimiter;  ///< If empty, runs of spaces, which are also cut from both ends.
  std::int64_t most_splits;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

enum class LetterCase { kUnchanged, kLower, kUpper };

/// Changes each character of UTF-8 text on its own. Throws for other bytes.
std::string change_case(const std::string& text, LetterCase letter_case);

/// Operands: x, of shape [n] or [1, n]. Drops the stop words, and changes the case of the others.
/// If none is left, it gives one empty string.
struct NormalizeStrings {
  static constexpr std::string_view kName = "normalize_strings";
  static constexpr bool kAllocatesOutputs = true;
  std::set<std::string> stop_words;
  LetterCase compared_case;  ///< A string is put in it before it is looked up.
  LetterCase result_case;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
