#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/coreml/model_file.h"
#include "formats/refusals.h"
#include "graph/builder.h"

namespace sanderling::coreml {

using Values = std::vector<Value*>;

/// Whether an operation of this type can be imported.
bool has_rule(const Operation& operation);

/// Imports the operations of one block, going on past what is unsupported so that all of it is
/// reported. Values that the file declares as float16 are float32.
class BlockImporter {
 public:
  /// Where a block stands.
  struct Place {
    std::shared_ptr<ModelFile> file;
    const Function* function;
    std::string path;  ///< As in SourceOperator.
    /// Whether the shapes that operations declare can be relied on, and so are checked. That takes
    /// a function's own block and declared inputs.
    bool checks_shapes = false;
  };

  BlockImporter(Place place, const Block& block, Builder& builder, const Stop& stop)
      : place_(std::move(place)), block_(block), builder_(builder), stop_(stop) {}

  const Place& place() const { return place_; }
  Builder& builder() const { return builder_; }
  const Stop& stop() const { return stop_; }
  formats::Refusals& refusals() { return refusals_; }

  /// Gives a value to an input or a capture, before run().
  void bind(std::string_view name, Value* value);
  /// Marks a value as one that a recorded refusal leaves out.
  void refuse(std::string_view name) { refused_.insert(name); }
  Value* find(std::string_view name) const;
  /// A constant as operations see it. Large ones of float16 stay so behind a cast.
  Value* constant(const Tensor& data) const;

  /// Imports the operations from `first` on, and gives the block's outputs. Call it once.
  Values run(std::size_t first = 0);

 private:
  /// The operands whose elements an operation is waiting for.
  using Need = std::vector<const Value*>;

  bool can_import(const Operation& operation) const;
  /// Gives a Need if the operation must be deferred.
  std::optional<Need> add_operation(const Operation& operation);
  std::optional<Need> apply(const Operation& operation);
  void define(const Operation& operation, const Port& port, Value* value);
  Value* in_declared_shape(const Operation& operation, Value* value, const Shape& declared);
  Values defer(std::size_t first, Need revealed);

  Place place_;
  const Block& block_;
  Builder& builder_;
  const Stop& stop_;
  formats::Refusals refusals_;
  std::map<std::string_view, Value*> values_;
  std::set<std::string_view> refused_;  ///< Unsupported, or computed from something that is.
};

}  // namespace sanderling::coreml
