/// Tensors of strings. Like a Buffer, each is charged to the ScopedBudget, and so is its text.
#pragma once

#include <sanderling/tensor.h>

#include <cstdint>
#include <memory>
#include <string_view>

namespace sanderling {

Tensor allocate_strings(Shape shape);

/// Sets an element to `first` followed by `second`, once their bytes have been counted. Operators
/// that can make more text than they read must use it.
void set_string(Tensor& strings, std::int64_t index, std::string_view first,
                std::string_view second = {});

/// If `owner` is that of a tensor from allocate_strings(), takes it off its budget.
void stop_counting_strings(const std::shared_ptr<const void>& owner);

}  // namespace sanderling
