#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace sanderling {

/// An operator as the model's file has it.
struct SourceOperator {
  std::string name;  ///< The node's own, or else its first output's.
  std::string type;  ///< In the format's words, such as "CONV_2D".
  std::string path;  ///< Such as "main/while_3/body/conv_1".
  /// What the exporter left about the code that it came from, such as "resnet.py:96".
  std::string debug_symbol = {};
  /// The layer that it belongs to, such as "layer1.0.conv1" or "model/block_1/conv".
  std::string module = {};
  /// The numbers by which LoadOptions::debug_symbols knows the exporter's own operations.
  std::vector<std::int64_t> debug_handles = {};
};

}  // namespace sanderling
