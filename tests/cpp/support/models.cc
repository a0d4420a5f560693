#include "support/models.h"

#include "ops/build.h"
#include "ops/conv.h"
#include "ops/softmax.h"
#include "runtime/model_state.h"
#include "support/run_graph.h"
#include "support/tensors.h"

namespace sanderling::test {

std::shared_ptr<Graph> build_graph(const std::function<void(Builder&)>& build) {
  auto graph = new_graph();
  Builder builder(*graph);
  build(builder);
  return graph;
}

EntryPoint entry_point(const std::string& key, const std::shared_ptr<Graph>& graph) {
  EntryPoint result = {key, graph, {}, {}};
  for (std::size_t i = 0; i < graph->inputs.size(); ++i) {
    result.input_names.push_back("x" + std::to_string(i));
  }
  for (std::size_t i = 0; i < graph->outputs.size(); ++i) {
    result.output_names.push_back("y" + std::to_string(i));
  }
  return result;
}

Model model_of(ImportedModel imported, const LoadOptions& options, std::uint8_t file) {
  return compile_model({"test", make_tensor<std::uint8_t>({file}, {1})}, std::move(imported),
                       options, Stop(options, "loading"));
}

Model model_of(const std::shared_ptr<Graph>& graph, const LoadOptions& options) {
  return model_of(ImportedModel{{entry_point("serving_default", graph)}}, options);
}

std::shared_ptr<Graph> small_network() {
  return build_graph([](Builder& builder) {
    Random random(1);
    const auto convolve = [&](Value* x, std::int64_t channels) {
      const Shape weights = {channels, 3, 3, x->shape()[3].value()};
      const ops::Conv conv = {{{{{3}, {3}}}, ops::Window::Padding::kSameUpper}};
      return builder.add(conv, {x, builder.constant(random.tensor(DType::kFloat32, weights))});
    };
    Value* hidden = ops::clamp(builder, convolve(builder.input({}, {1, -1, -1, 8}), 16), 0, 1);
    builder.output(builder.add(ops::Softmax{3}, {convolve(hidden, 4)}));
  });
}

std::optional<ErrorCode> error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  return std::nullopt;
}

}  // namespace sanderling::test
