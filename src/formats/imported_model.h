/// What an importer is given, and what it gives back.
#pragma once

#include <sanderling/custom_operator.h>
#include <sanderling/model_info.h>

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/mapped_file.h"
#include "base/stop.h"
#include "formats/weight_overrides.h"
#include "graph/graph.h"

namespace sanderling {

struct ModelBytes {
  /// Aligned to 16 bytes. Constants point into them, and hold `owner`.
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
  /// Where the model's other files are. A model from memory has none.
  std::optional<std::filesystem::path> folder;
  /// Those files that the caller supplied, as uint8, by the names that the model gives them.
  std::map<std::string, Tensor, std::less<>> external_data = {};
  std::map<std::string, CustomOperator, std::less<>> custom_operators = {};
  std::string file_name = {};  ///< Empty for a model from memory.
  std::shared_ptr<WeightOverrides> overrides = std::make_shared<WeightOverrides>();
};

/// A signature and its graph. The lists run parallel to the graph's inputs and outputs.
struct EntryPoint {
  std::string key;
  std::shared_ptr<Graph> graph;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  /// Sizes that the file suggests for each input. May be left empty.
  std::vector<Shape> suggested_shapes = {};
  /// Imports the graph again with these shapes, in which -1 is dynamic, in place of the declared
  /// ones. A Model makes one such call at a time.
  std::function<std::shared_ptr<Graph>(std::span<const Shape> inputs, const Stop& stop)> reimport =
      nullptr;
};

/// A tensor that a Session keeps from run to run, and that its signatures share.
struct Variable {
  std::string name;  ///< Unique.
  Type type;         ///< Every value that it is given must conform.
  std::optional<Tensor> initial = {};
};

struct ImportedModel {
  std::vector<EntryPoint> entry_points;
  std::vector<Variable> variables = {};
  /// Graphs without inputs that assign variables. They run before a Session first uses any.
  std::vector<std::shared_ptr<Graph>> initializers = {};
  Metadata metadata = {};
  std::map<std::string, std::int64_t> operator_counts = {};
  /// Further files that hold weights. Their pages are released after packing.
  std::vector<std::shared_ptr<const MappedFile>> weight_files = {};
};

/// One format's importer. Its messages leave out the model's own path, which the runtime adds.
struct Format {
  std::string_view name;
  /// Whether the bytes look like this format, even if they are cut short or damaged.
  bool (*recognizes)(std::span<const std::byte> bytes);
  /// Polls `stop` at least once for each operator.
  ImportedModel (*import)(const ModelBytes& model, const Stop& stop);
  /// For a format whose models are folders: the file to read, or nothing if the folder is not one.
  std::optional<std::filesystem::path> (*find_in_folder)(const std::filesystem::path& folder) =
      nullptr;
  /// For a format whose models are several files: throws, naming the one to load, if the path is
  /// another of them.
  void (*refuse_companion)(const std::filesystem::path& path) = nullptr;
};

}  // namespace sanderling
