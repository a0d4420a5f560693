#pragma once

#include <deque>
#include <functional>
#include <span>
#include <string>

#include "base/stop.h"
#include "formats/onnx/messages.h"

namespace sanderling::onnx {

/// Puts each function's nodes in place of the calls to it, except those that `keeps`. What lies
/// inside a call is named "call/name", and `names` holds that text. Throws kLimitExceeded for
/// recursion, or a result out of all proportion.
void inline_functions(GraphMessage& graph, std::span<const FunctionMessage> functions,
                      const std::function<bool(const NodeMessage&)>& keeps,
                      std::deque<std::string>& names, const Stop& stop);

}  // namespace sanderling::onnx
