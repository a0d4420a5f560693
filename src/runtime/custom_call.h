#pragma once

#include <sanderling/session.h>

#include "graph/host.h"

namespace sanderling {

/// Runs a custom operator: on this thread or, if the options give shutdown periods, on its own.
std::vector<Tensor> call_custom(const std::shared_ptr<const CustomNode>& custom,
                                std::span<const Tensor> inputs, std::span<const TensorType> outputs,
                                const SessionOptions& options, const Stop& stop);

}  // namespace sanderling
