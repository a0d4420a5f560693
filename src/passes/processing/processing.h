/// The nodes that stand before an image input and after an output of scores. Both functions add
/// what they decide to the Recipe.
#pragma once

#include <sanderling/model_info.h>
#include <sanderling/processing.h>

#include "graph/builder.h"

namespace sanderling::passes {

/// Adds the graph's next input, for pixels, and returns what `input` should get.
Value* add_preprocess(Builder& builder, const TensorInfo& input, const Metadata& metadata,
                      const Preprocess& options, Recipe& recipe);

/// Returns the best scores and their indices. `output` describes x.
std::vector<Value*> add_postprocess(Builder& builder, Value* x, const TensorInfo& output,
                                    const Metadata& metadata, const Postprocess& options,
                                    Recipe& recipe);

}  // namespace sanderling::passes
