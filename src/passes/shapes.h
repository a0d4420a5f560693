/// Building nodes from the symbolic sizes that inference found.
#pragma once

#include "graph/rewrite.h"

namespace sanderling::passes {

/// A ShapeOf over the graph's inputs, or null if their sizes do not decide the expressions.
Value* sizes_from_inputs(Rewriter& rewriter, const Dims& expressions, const Shape& shape,
                         DType dtype);

/// Reshapes x. Null if a size is decided by neither the graph's inputs nor an axis of x.
Value* reshape_to(Rewriter& rewriter, Value* x, const Dims& shape);

}  // namespace sanderling::passes
