#include "formats/coreml/layer.h"

#include "formats/coreml/codes.h"
#include "graph/elements.h"
#include "ops/indexing.h"
#include "ops/shape.h"

namespace sanderling::coreml {
namespace {

/// Codes stand for entries of a table, or else for code * scale + bias.
Tensor expand_codes(const Message& stored, const Shape& shape, int channel_axis,
                    const std::shared_ptr<const void>& owner, const Stop& stop) {
  support(!stored.has(31), "int8 weights, which are for dynamic quantisation");
  const Message quantization = stored.message(40);
  const Tensor codes =
      unpack_codes(stored.bytes(30), quantization.integer(1), shape, BitOrder::kHighestFirst, stop);
  const auto list = [&](Message::Number kind, Message::Number field) {
    return Reader(quantization.message(kind).reals(field, DType::kFloat32, owner)).reals();
  };
  const std::vector<double> table = list(102, 1);
  const std::vector<double> scales = list(101, 1);
  const std::vector<double> biases = list(101, 2);
  const ops::AxisSplit channels(shape, channel_axis);
  if (quantization.has(102)) {
    require(table.size() >= std::size_t{1} << quantization.integer(1), "its table is too short");
  } else {
    require((scales.size() == 1 || std::ssize(scales) == channels.length) &&
                biases.size() == scales.size(),
            "{} scales and {} biases do not fit shape {}", scales.size(), biases.size(),
            to_string(shape));
  }
  Tensor reals = allocate_tensor(DType::kFloat32, shape);
  const std::span<float> out = reals.mutable_values<float>();
  for_each_index(std::ssize(out), stop, [&](std::int64_t i) {
    const auto code = std::to_integer<int>(codes.bytes()[i]);
    const std::int64_t channel = scales.size() > 1 ? i / channels.inner % channels.length : 0;
    out[i] =
        static_cast<float>(table.empty() ? code * scales[channel] + biases[channel] : table[code]);
  });
  return reals;
}

}  // namespace

Layer::Layer(Operator& op) : Message(op.operation().layer.value_or(Message())), op_(op) {
  if (op.has(kLayerInputs)) inputs_ = op.inputs(kLayerInputs);
}

Value* Layer::input(std::size_t index) const {
  require(index < inputs_.size(), "its input {} is missing", index);
  return inputs_[index];
}

Value* Layer::integer_input(std::size_t index) const {
  return formats::cast(op_.builder(), input(index), DType::kInt64);
}

float Layer::real_or(Number number, float fallback) const {
  return real(number) == 0 ? fallback : real(number);
}

Integers Layer::pair_or(Number number, std::int64_t fallback) const {
  Integers values = integers(number);
  require(values.empty() || values.size() == 2, "{} is not a height and a width",
          to_string(values));
  return values.empty() ? Integers(2, fallback) : values;
}

Tensor Layer::floats_in(const Message& stored) const {
  const std::shared_ptr<const void>& owner = op_.scope().place().file->bytes().owner;
  const std::span<const std::byte> halves = stored.bytes(2);
  if (halves.empty()) return stored.reals(1, DType::kFloat32, owner);
  return {TensorView(DType::kFloat16, {std::ssize(halves) / 2}, halves), owner};
}

std::int64_t Layer::weight_count(const Message& stored) const {
  return std::ssize(floats_in(stored));
}

Value* Layer::weights(const Message& stored, std::string_view role, const Shape& shape,
                      int channel_axis) const {
  const ModelBytes& model = op_.scope().place().file->bytes();
  const std::string name = fmt::format("{}/{}", op_.operation().name, role);
  const auto read = [&] {
    const Tensor floats = floats_in(stored);
    if (floats.size() == 0 && stored.has(40) && !shape.empty())
      return expand_codes(stored, shape, channel_axis, model.owner, op_.scope().stop());
    require(std::ssize(floats) == element_count(shape), "{} numbers do not fit shape {}",
            floats.size(), to_string(shape));
    return reshaped(floats, shape);
  };
  const Tensor data = with_context(read, [&] { return fmt::format("its {}", role); });
  return formats::named(op_.builder(), op_.scope().constant(model.overrides->apply(name, data)),
                        name);
}

Value* Layer::on_images(const std::function<Value*(Value*)>& work) const {
  Builder& builder = op_.builder();
  Value* x = input();
  if (x->rank() == 4) return work(x);
  require(x->rank() >= 3, "shape {} lacks channels, a height and a width", to_string(x->shape()));
  const Dims sizes = ops::axis_sizes(x);
  const std::span<const Dim> outer = std::span(sizes).first(sizes.size() - 3);
  Value* y = work(
      ops::reshape(builder, x, {product(outer), sizes.end()[-3], sizes.end()[-2], sizes.back()}));
  Dims result(outer.begin(), outer.end());
  for (int axis = 1; axis < 4; ++axis) result.push_back(Dim::symbol(x->rank() + axis));
  return builder.add(ops::Reshape{}, {y, builder.add(ops::ShapeOf{result, {x->rank()}}, {x, y})});
}

Value* Layer::on_sequence(const std::function<Value*(Value*)>& work) const {
  Value* x = input();
  if (x->rank() == 4 && omits_batch_axis()) return work(x);
  support(x->rank() == 5 && !provably_differ(x->shape()[1], 1), "an input of shape {}",
          to_string(x->shape()));
  return ops::unsqueeze(op_.builder(), work(ops::squeeze(op_.builder(), x, {1})), {1});
}

}  // namespace sanderling::coreml
