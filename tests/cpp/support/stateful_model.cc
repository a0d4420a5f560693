#include "support/stateful_model.h"

#include "ops/build.h"
#include "ops/control_flow.h"
#include "ops/state.h"
#include "support/models.h"
#include "support/tensors.h"

namespace sanderling::test {
namespace {

using enum ops::Binary::Function;

constexpr int kTotal = 0;
constexpr int kLast = 1;

Value* path_input(Builder& builder) { return builder.input({DType::kString}, {}); }

}  // namespace

Value* count_down(Builder& builder, Value* start) {
  const auto condition =
      build_graph([](Builder& b) { b.output(b.add(ops::Cast{DType::kBool}, {b.input({}, {})})); });
  const auto body = build_graph([](Builder& b) {
    b.output(ops::binary(b, kSubtract, b.input({}, {}), ops::scalar(b, 1, {})));
  });
  return builder.add_node(ops::Loop{}, {start}, {condition, body})[0];
}

Model accumulator(std::int64_t size, const LoadOptions& options, std::uint8_t file) {
  const Type type = {{}, to_dims(Shape{size})};
  const auto read = [&](Builder& b, int index) {
    return b.add(ops::ReadVariable{index, type}, {});
  };
  const auto add = build_graph([&](Builder& b) {
    Value* x = b.input({}, {size});
    Value* count = b.input({}, {});
    b.add_node(ops::AssignVariable{kTotal}, {ops::binary(b, kAdd, read(b, kTotal), x)});
    b.add_node(ops::AssignVariable{kLast}, {x});
    b.output(read(b, kTotal));
    b.output(count_down(b, count));
  });
  const auto last = build_graph([&](Builder& b) { b.output(read(b, kLast)); });
  const auto save = build_graph(
      [&](Builder& b) { b.add_node(ops::SaveTensors{{"sum"}}, {path_input(b), read(b, kTotal)}); });
  const auto restore = build_graph([&](Builder& b) {
    Value* saved = b.add(ops::RestoreTensors{{"sum"}, {type}}, {path_input(b)});
    b.add_node(ops::AssignVariable{kTotal}, {saved});
  });
  const auto initialize = build_graph([&](Builder& b) {
    b.add_node(ops::AssignVariable{kTotal}, {b.constant(floats(std::vector<float>(size, 10)))});
  });
  ImportedModel imported = {
      .entry_points = {entry_point("add", add), entry_point("last", last),
                       entry_point("save", save), entry_point("restore", restore)},
      .variables = {{"total", type}, {"last", type}},
      .initializers = {initialize}};
  return model_of(std::move(imported), options, file);
}

}  // namespace sanderling::test
