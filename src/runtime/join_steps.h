/// Changes to a binding's steps that spare trips through memory. No result changes. They come
/// before its memory is planned, and touch only tensors that would lie in the arena.
#pragma once

#include "runtime/binding.h"

namespace sanderling {

/// Makes one step of each stretch that a device runs. What passes between its steps stays there,
/// unless the binding keeps values. It comes before the others, and is the only one that must.
void join_device_steps(Binding& binding, const Program& program, const Stop& stop);

/// Drops the copies of one stretch of a tensor, and lets their readers read it where it lies.
void slice_in_place(Binding& binding);

/// Lets the steps that make a concatenation's operands write straight into its output.
void concatenate_in_place(Binding& binding);

/// Runs neighbouring steps as one, where that pays. See backends/cpu/chain.h.
void chain_steps(Binding& binding, int threads);

}  // namespace sanderling
