#pragma once

#include "graph/rewrite.h"

namespace sanderling::passes {

/// An operator that gives its first operand unchanged is that operand.
Value* remove_identity(Rewriter& rewriter, const Node& node);

/// Two reshapes, reinterpretations or sign flips in a row are one, or none.
Value* merge_pair(Rewriter& rewriter, const Node& node);

}  // namespace sanderling::passes
