/// Putting off the import of what only a run can give a form to.
///
/// A rule that needs a constant or a fixed size, and does not have it, throws NeedsRunTime. The
/// importer then hands that operator and all after it to defer(), as it does when an operand has no
/// rank. They are imported again on first use, with real shapes and the wanted operands as
/// constants. It costs a compilation for each new shape, so operands that commonly vary should be
/// operands of the graph's own operators instead.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/stop.h"
#include "graph/builder.h"
#include "graph/infer.h"

namespace sanderling::formats {

/// The elements of x. Throws NeedsRunTime, naming its role, unless they are constant.
const Tensor& constant_data(const Value* x, std::string_view role);

/// Which of a stuck operator's operands must become constants. Rethrows the need, as a refusal, if
/// a run would tell nothing new about them.
std::vector<const Value*> operands_to_reveal(const NeedsRunTime& need,
                                             std::span<Value* const> operands);

/// Imports the rest of a graph, given the values that it reads, and returns the graph's outputs. It
/// must own, or share, all that it uses, since it outlives the importer.
using Remainder = std::function<std::vector<Value*>(
    Builder& builder, std::span<Value* const> values, const Stop& stop)>;

/// Adds the node that stands for `remainder`, and returns its outputs, which have the types
/// `results`. No value is null, and `revealed` are among them.
std::vector<Value*> defer(Builder& builder, const std::vector<Value*>& values,
                          std::span<const Value* const> revealed, std::vector<Type> results,
                          Remainder remainder);

}  // namespace sanderling::formats
