#include "formats/coreml/read_program.h"

#include <algorithm>
#include <set>

#include "base/limits.h"
#include "formats/coreml/features.h"
#include "formats/node_limit.h"
#include "formats/refusals.h"

namespace sanderling::coreml {
namespace {

Port read_named_type(const Message& named) { return read_port(named.text(1), named.message(2)); }

/// Gives each output the dtype of the operation or input that defines it.
void type_outputs(Block& block) {
  std::map<std::string_view, std::optional<DType>> dtypes;
  for (const Port& input : block.inputs) dtypes[input.name] = input.dtype;
  for (const Operation& operation : block.operations) {
    for (const Port& output : operation.outputs) dtypes[output.name] = output.dtype;
  }
  for (Port& output : block.outputs) output.dtype = dtypes[output.name];
}

/// Makes a block ready to be the inner one of an operation.
void enclose(Block& block) {
  type_outputs(block);
  for (Port& output : block.outputs) {
    if (output.dtype) output.dtype = computed_dtype(*output.dtype);
  }
  std::set<std::string_view> own;
  for (const Port& input : block.inputs) own.insert(input.name);
  block.captures = names_read_from(block, 0);
  std::erase_if(block.captures, [&](const std::string& name) { return own.contains(name); });
}

/// Takes what the description says of an input that the function has declared.
void describe(Function& function, Port& input, const Feature& feature) {
  if (feature.is_image()) input.dtype = DType::kFloat32;
  if (!input.shape) input.shape = feature.shape;
  Shape& shape = *input.shape;
  Shape suggested = feature.usual_shape;
  Shape allowed = feature.shape;
  if (feature.is_image() && shape.size() == 3 && allowed.size() == 4) {
    suggested.erase(suggested.begin());
    allowed.erase(allowed.begin());
  }
  const bool is_alike = allowed.size() == shape.size();
  for (std::size_t axis = 0; is_alike && axis < shape.size(); ++axis) {
    if (allowed[axis] != -1 || shape[axis] == -1) continue;
    shape[axis] = -1;
    function.shapes_hold = false;
  }
  function.suggested_shapes.push_back(is_alike ? suggested : Shape());
}

class ProgramReader {
 public:
  ProgramReader(LiteralReader& literals, WeightOverrides& overrides, const Stop& stop)
      : literals_(literals), overrides_(overrides), stop_(stop) {}

  Function read_function(std::string_view name, const Message& message,
                         const std::vector<Feature>& features) {
    const std::map<std::string_view, Message> blocks = message.map(3);
    const auto block = blocks.find(message.text(2));
    formats::require(block != blocks.end(), "function '{}' has no block for its opset '{}'", name,
                     message.text(2));
    Function function{std::string(name), read_block(block->second, 0)};
    function.block.inputs.clear();
    std::map<std::string_view, Feature> described;
    for (const Feature& feature : features) described[feature.name] = feature;
    for (const Message& input : message.messages(1)) {
      if (input.message(2).has(5)) {
        function.states.push_back(read_named_type(input));
        continue;
      }
      Port& port = function.block.inputs.emplace_back(read_named_type(input));
      describe(function, port, described[input.text(1)]);
      if (function.block.inputs.size() == 1)
        function.metadata = describe_input(described[input.text(1)]);
    }
    type_outputs(function.block);
    for (const Port& output : function.block.outputs) function.output_names.push_back(output.name);
    return function;
  }

 private:
  Block read_block(const Message& message, int depth) {
    if (depth > kMaxNesting)
      fail(ErrorCode::kLimitExceeded, "its blocks nest beyond the limit of {}", kMaxNesting);
    Block block;
    for (const Message& input : message.messages(1)) block.inputs.push_back(read_named_type(input));
    for (const std::string_view name : message.texts(2))
      block.outputs.push_back({std::string(name)});
    const std::vector<Message> operations = message.messages(3);
    formats::check_operator_count(operations.size());
    for (const Message& each : operations) {
      stop_.check();
      Operation& operation = block.operations.emplace_back(read_operation(each));
      for (const Message& inner : each.messages(4))
        enclose(operation.blocks.emplace_back(read_block(inner, depth + 1)));
    }
    return block;
  }

  Operation read_operation(const Message& message) {
    Operation operation{std::string(message.text(1)), ""};
    const std::vector<Message> outputs = message.messages(3);
    for (const Message& output : outputs)
      operation.outputs.push_back({std::string(output.text(1))});
    std::map<std::string_view, Message> attributes = message.map(5);
    operation.name = outputs.empty() ? attributes["name"].message(3).message(1).message(4).text(1)
                                     : outputs[0].text(1);
    attributes.erase("name");
    try {
      std::ranges::transform(outputs, operation.outputs.begin(), read_named_type);
      read_arguments(operation, message.map(2));
      // Other operations' attributes are notes, which cannot change a result.
      if (is_constant(operation)) {
        for (const auto& [key, value] : attributes)
          operation.arguments[std::string(key)] = {read_literal(operation, key, value)};
      }
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kUnsupported) throw;
      operation.refusal = error.what();
    }
    return operation;
  }

  static bool is_constant(const Operation& operation) {
    return operation.type.starts_with("const");
  }

  void read_arguments(Operation& operation, const std::map<std::string_view, Message>& inputs) {
    const bool uses_state = operation.type == "read_state" || operation.type == "write_state";
    for (const auto& [parameter, argument] : inputs) {
      if (uses_state && parameter == "input") {
        operation.state = argument.message(1).text(1);
        continue;
      }
      std::vector<Binding>& bindings = operation.arguments[std::string(parameter)];
      for (const Message& binding : argument.messages(1)) {
        bindings.push_back(binding.has(2) ? read_literal(operation, parameter, binding.message(2))
                                          : Binding{std::string(binding.text(1))});
      }
    }
  }

  /// The parts of a compressed weight are named like "conv_weight/lut".
  Binding read_literal(const Operation& operation, std::string_view parameter,
                       const Message& value) {
    const std::string name = operation.type == "const"
                                 ? operation.name
                                 : fmt::format("{}/{}", operation.name, parameter);
    Tensor stored;
    try {
      stored = literals_.read(value);
    } catch (const Error& error) {
      const bool is_about_shape = error.code() == ErrorCode::kWrongShape;
      fail(is_about_shape ? ErrorCode::kInvalidModel : error.code(), "tensor '{}': {}", name,
           error.what());
    }
    return {.literal = is_constant(operation) ? overrides_.apply(name, stored) : stored};
  }

  LiteralReader& literals_;
  WeightOverrides& overrides_;
  const Stop& stop_;
};

}  // namespace

std::vector<Function> read_program(const Message& program, const Message& description,
                                   LiteralReader& literals, WeightOverrides& overrides,
                                   const Stop& stop) {
  std::map<std::string_view, Message> bodies = program.map(2);
  ProgramReader reader(literals, overrides, stop);
  std::vector<Function> functions;
  const auto add = [&](std::string_view name, const std::vector<Message>& inputs) {
    const auto body = bodies.extract(name);
    formats::require(!body.empty(), "the program has no function '{}', or describes it twice",
                     name);
    functions.push_back(reader.read_function(name, body.mapped(), read_features(inputs)));
  };
  for (const Message& each : description.messages(20)) add(each.text(1), each.messages(2));
  if (functions.empty()) add("main", description.messages(1));
  const std::string_view usual = description.text(21);
  std::ranges::stable_partition(functions,
                                [&](const Function& each) { return each.name == usual; });
  return functions;
}

}  // namespace sanderling::coreml
