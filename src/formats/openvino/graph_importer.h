#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/openvino/model_file.h"
#include "formats/refusals.h"
#include "graph/builder.h"

namespace sanderling::openvino {

/// Imports the layers of one network, going on past what is unsupported so that all is reported.
class GraphImporter {
 public:
  /// `path` is as in SourceOperator.
  GraphImporter(std::shared_ptr<ModelFile> file, const Network& network, std::string path,
                Builder& builder, const Stop& stop);

  ModelFile& file() const { return *file_; }
  Builder& builder() const { return builder_; }
  const Network& network() const { return network_; }
  const Stop& stop() const { return stop_; }
  formats::Refusals& refusals() { return refusals_; }

  /// Gives a value to a parameter's tensor, before run(). One that gets none counts as refused.
  void bind(TensorId id, Value* value);
  /// Imports the layers from `first` on, and gives the results in their computed_dtype(). Call it
  /// once.
  std::vector<Value*> run(std::size_t first = 0);
  /// Adds the layers of a body with `builder`, given a value for each of its parameters.
  std::vector<Value*> import_body(const Layer& owner, const Body& body, Builder& builder,
                                  std::span<Value* const> parameters) const;

  /// x in its computed_dtype().
  Value* widened(Value* x);
  /// Whether a layer or a result reads the tensor.
  bool is_read(TensorId id) const { return last_readers_[id] >= 0; }

 private:
  /// The operands whose elements a layer is waiting for.
  using Need = std::vector<const Value*>;

  bool can_import(const Layer& layer) const;
  /// Gives a Need if the layer must be deferred.
  std::optional<Need> add_layer(const Layer& layer);
  std::optional<Need> apply(const Layer& layer);
  /// Gives the results, of which a deferred node computes those that are still missing.
  std::vector<Value*> defer(std::size_t first, Need revealed);

  std::shared_ptr<ModelFile> file_;
  const Network& network_;
  std::string path_;
  Builder& builder_;
  const Stop& stop_;
  formats::Refusals refusals_;
  std::vector<Value*> values_;  ///< By TensorId.
  /// By TensorId, the place of the last layer that reads it. Results come after all, and -1 is
  /// none.
  std::vector<std::int64_t> last_readers_;
  std::map<const Value*, Value*> widened_;
};

}  // namespace sanderling::openvino
