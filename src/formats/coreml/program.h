/// A Core ML model as read from its file. Both kinds take the form of an ML Program: a layer of the
/// older NeuralNetwork is an operation that keeps its message.
#pragma once

#include <sanderling/model_info.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/coreml/message.h"

namespace sanderling::coreml {

/// A named value, with as much of its type as the file declares.
struct Port {
  std::string name;
  std::optional<DType> dtype = {};
  std::optional<Shape> shape = {};  ///< -1 is a size left open.
};

/// The type in which values of this type are computed.
inline DType computed_dtype(DType declared) {
  return declared == DType::kFloat16 ? DType::kFloat32 : declared;
}

/// An operand: a value by its name, or else a constant given in place.
struct Binding {
  std::string name = {};
  std::optional<Tensor> literal = {};
};

struct Block;

struct Operation {
  Operation(std::string type, std::string name);

  std::string type;
  std::string name;
  /// By parameter. A layer's inputs are all under kLayerInputs.
  std::map<std::string, std::vector<Binding>, std::less<>> arguments;
  std::vector<Port> outputs;
  std::vector<Block> blocks;
  std::string state;             ///< The one that it reads or writes, which is no value.
  std::optional<Message> layer;  ///< The parameters of a layer.
  std::string refusal;           ///< Why it could not be read, if it could not.
};

inline constexpr const char* kLayerInputs = "inputs";

struct Block {
  std::vector<Port> inputs = {};
  std::vector<Operation> operations = {};
  std::vector<Port> outputs = {};          ///< Each is converted to its dtype, if it has one.
  std::vector<std::string> captures = {};  ///< What it reads from the blocks around it.
};

struct Function {
  std::string name;
  Block block = {};  ///< Its inputs are the function's, and have dtypes and shapes.
  std::vector<Port> states = {};
  std::vector<std::string> output_names = {};
  std::vector<Shape> suggested_shapes = {};
  /// False if the inputs may have other sizes than those that its operations declare.
  bool shapes_hold = true;
  /// An early NeuralNetwork has blobs of [sequence, batch, channels, height, width]. Its batch is
  /// always 1, and that axis is left out.
  bool omits_batch_axis = false;
  Metadata metadata = {};
};

/// Calls `visit` for each operation, those in nested blocks too.
void for_each_operation(const Block& block, const std::function<void(const Operation&)>& visit);
/// What the block's operations from `first` on read, and do not compute themselves.
std::vector<std::string> names_read_from(const Block& block, std::size_t first);

}  // namespace sanderling::coreml
