/// A widening gives, in float32, the real values of a narrow tensor: one that is quantised to 16
/// bits or fewer, or has half precision. The later it happens, the less memory is moved and held.
#pragma once

#include "graph/rewrite.h"

namespace sanderling::passes {

/// The narrow tensor that the value widens, or null.
Value* narrow_form(const Value* value);
/// The same, if that tensor is a constant.
Value* narrow_constant(const Value* value);

/// move(widen(x)) = widen(move(x)), for the operators that only move elements.
Value* defer_widening(Rewriter& rewriter, const Node& node);

}  // namespace sanderling::passes
