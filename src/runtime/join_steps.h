/// Changes to a binding's steps that spare trips through memory. No result changes. They come
/// before its memory is planned, and touch only tensors that would lie in the arena.
#pragma once

#include "runtime/binding.h"

namespace sanderling {

/// Drops the copies of one stretch of a tensor, and lets their readers read it where it lies.
void slice_in_place(Binding& binding);

/// Lets the steps that make a concatenation's operands write straight into its output.
void concatenate_in_place(Binding& binding);

/// Runs neighbouring steps as one, where that pays. See backends/cpu/chain.h.
void chain_steps(Binding& binding, int threads);

}  // namespace sanderling
