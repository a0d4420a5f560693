#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "graph/builder.h"

namespace sanderling::formats {

/// Takes values into a region or a deferred graph, which sees only its own inputs. Weights are made
/// anew inside, with the nodes that dequantise or rearrange them, so that they can still be packed.
/// The other values become operands.
class Passage {
 public:
  /// No value is null. Those among `forced` become operands unless they are constants already.
  explicit Passage(std::span<Value* const> values, std::span<const Value* const> forced = {});

  const std::vector<Value*>& operands() const { return operands_; }

  /// Adds an input for each operand, and gives the values as they are inside.
  std::vector<Value*> enter(Builder& inner) const;
  /// The same, given what stands for each operand. The outer graph need no longer exist.
  std::vector<Value*> enter(Builder& inner, std::span<Value* const> inputs) const;

 private:
  struct Route {
    const Value* weights = nullptr;  ///< In `weights_`, or null for an operand.
    std::size_t operand = 0;
  };

  std::shared_ptr<Graph> weights_;
  std::vector<Route> routes_;
  std::vector<Value*> operands_;
};

}  // namespace sanderling::formats
