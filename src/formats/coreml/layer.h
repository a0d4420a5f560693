/// What the rules for a NeuralNetwork's layers share. All blobs are float32.
#pragma once

#include <functional>
#include <string_view>

#include "formats/coreml/rules.h"

namespace sanderling::coreml {

/// A layer, as its rule sees it.
class Layer : public Message {
 public:
  explicit Layer(Operator& op);

  const Values& inputs() const { return inputs_; }
  /// Throws if it is missing.
  Value* input(std::size_t index = 0) const;
  /// An input that holds places or sizes, as int64.
  Value* integer_input(std::size_t index) const;

  /// For the many fields whose default is not zero.
  float real_or(Number number, float fallback) const;
  /// A list for the height and the width.
  Integers pair_or(Number number, std::int64_t fallback) const;

  /// Reads a WeightParams, as the constant "<layer>/<role>". If it is quantised, its scales are one
  /// for all or lie along `channel_axis`.
  Value* weights(const Message& stored, std::string_view role, const Shape& shape,
                 int channel_axis = 0) const;
  /// The number of weights in a WeightParams that is not quantised.
  std::int64_t weight_count(const Message& stored) const;

  /// Applies `work` to input 0 as [images, channels, height, width], and restores its outer axes.
  Value* on_images(const std::function<Value*(Value*)>& work) const;
  /// The same, as [sequence, channels, height, width]. There must be a batch of 1.
  Value* on_sequence(const std::function<Value*(Value*)>& work) const;
  bool omits_batch_axis() const { return op_.scope().place().function->omits_batch_axis; }

 private:
  Tensor floats_in(const Message& stored) const;

  Operator& op_;
  Values inputs_;
};

/// What an enumeration's number selects, in a list that starts at 0.
template <typename T>
T option_at(std::int64_t number, std::initializer_list<T> options, std::string_view role) {
  support(number >= 0 && number < std::ssize(options), "{} number {}", role, number);
  return std::data(options)[number];
}

}  // namespace sanderling::coreml
