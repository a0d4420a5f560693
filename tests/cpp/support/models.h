/// Models made from graphs, for tests of the runtime.
#pragma once

#include <gtest/gtest.h>
#include <sanderling/model.h>

#include <functional>
#include <memory>
#include <optional>

#include "formats/imported_model.h"
#include "graph/builder.h"

namespace sanderling::test {

/// A graph whose inputs and outputs `build` adds.
std::shared_ptr<Graph> build_graph(const std::function<void(Builder&)>& build);

/// Its inputs are named x0, x1 and so on, and its outputs y0, y1.
EntryPoint entry_point(const std::string& key, const std::shared_ptr<Graph>& graph);

/// `file` stands for the bytes by which saved state knows the model.
Model model_of(ImportedModel imported, const LoadOptions& options = {}, std::uint8_t file = 0);
/// With the one signature "serving_default".
Model model_of(const std::shared_ptr<Graph>& graph, const LoadOptions& options = {});

/// Two convolutions and a softmax on float32[1, ?, ?, 8], with work enough for several tiles.
std::shared_ptr<Graph> small_network();

/// The code of the Error that `action` throws, if it throws one.
std::optional<ErrorCode> error_from(const std::function<void()>& action);

}  // namespace sanderling::test
