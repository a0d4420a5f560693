// Quantised weights stay so where the graph has an encoding for them. Other compressed weights are
// expanded here.
#include <algorithm>
#include <bit>
#include <cmath>
#include "formats/coreml/codes.h"
#include "formats/coreml/rules.h"
#include "graph/elements.h"
#include "ops/indexing.h"
#include "ops/quantize.h"

namespace sanderling::coreml {
namespace {

using Parameters = std::optional<Tensor>;

/// Any number of operations may expand the same constant, so each is charged before it allocates.
void charge(Operator& op, DType dtype, const Shape& shape) {
  op.scope().place().file->budget().charge_dense(byte_count(dtype, shape));
}

/// The elements of a constant argument, in the type that the file has for them.
Tensor stored(Operator& op, std::string_view name) {
  const Value* x = op.input(name);
  const Node* maker = x->producer;
  if (!x->constant() && maker && (maker->op.as<ops::Cast>() || maker->op.as<ops::Dequantize>()))
    x = maker->input(0);
  support(x->constant() != nullptr && x->dtype() != DType::kString, "'{}' that is not a constant",
          name);
  const Tensor& data = *x->constant();
  if (!x->type().is_quantized()) return data;
  charge(op, DType::kFloat32, data.shape());
  Tensor reals = allocate_tensor(DType::kFloat32, data.shape());
  const Reader reader(data, x->encoding().quantization.get());
  const std::span<float> out = reals.mutable_values<float>();
  for_each_index(reader.size(), op.scope().stop(),
                 [&](std::int64_t i) { out[i] = static_cast<float>(reader.real(i)); });
  return reals;
}

Parameters stored_if_given(Operator& op, std::string_view name) {
  return op.has(name) ? Parameters(stored(op, name)) : std::nullopt;
}

/// real = (stored - offset) * scale. Both have an axis for each of the data's, and an entry for
/// each block.
struct Linear {
  Tensor scales;
  Parameters offsets;
};

/// Nothing if no Quantization says the same.
std::optional<Quantization> as_quantization(const Linear& linear, DType dtype, const Shape& shape) {
  const Shape& counts = linear.scales.shape();
  if (!is_integer(dtype) || element_size(dtype) > 1 ||
      (linear.offsets && linear.offsets->dtype() != dtype))
    return std::nullopt;
  Integers varying;
  Integers blocked;
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (counts[axis] != 1) varying.push_back(axis);
    if (counts[axis] != shape[axis]) blocked.push_back(axis);
  }
  Quantization quantization;
  if (varying.size() == 1 && counts[varying[0]] == shape[varying[0]]) {
    quantization.axis = static_cast<int>(varying[0]);
  } else if (!varying.empty()) {
    if (blocked.size() != 1) return std::nullopt;
    quantization.axis = static_cast<int>(blocked[0]);
    quantization.block_size = shape[blocked[0]] / counts[blocked[0]];
  }
  for (const double scale : Reader(linear.scales).reals()) {
    if (!std::isfinite(scale) || scale < 0) return std::nullopt;
    quantization.scales.push_back(static_cast<float>(scale));
  }
  const Integers offsets =
      linear.offsets ? Reader(*linear.offsets).integers() : Integers(linear.scales.size());
  quantization.zero_points.assign(offsets.begin(), offsets.end());
  return quantization;
}

void check_linear(const Linear& linear, const Shape& shape) {
  const BlockWalk divides(shape, linear.scales.shape());
  require(!linear.offsets || linear.offsets->shape() == linear.scales.shape(),
          "its offsets do not have the shape of its scales");
}

Tensor expand_linear(Operator& op, const Tensor& data, const Linear& linear) {
  check_linear(linear, data.shape());
  charge(op, DType::kFloat32, data.shape());
  BlockWalk blocks(data.shape(), linear.scales.shape());
  const Tensor offset_data = linear.offsets.value_or(Tensor(DType::kInt8, linear.scales.shape()));
  const Reader steps(data);
  const Reader scales(linear.scales);
  const Reader offsets(offset_data);
  Tensor reals = allocate_tensor(DType::kFloat32, data.shape());
  const std::span<float> out = reals.mutable_values<float>();
  for_each_index(steps.size(), op.scope().stop(), [&](std::int64_t i) {
    const std::int64_t block = blocks.next();
    out[i] = static_cast<float>((steps.real(i) - offsets.real(block)) * scales.real(block));
  });
  return reals;
}

Value* dequantized_weights(Operator& op, const Tensor& data, const Linear& linear) {
  Builder& builder = op.builder();
  check_linear(linear, data.shape());
  std::optional<Quantization> quantization = as_quantization(linear, data.dtype(), data.shape());
  if (!quantization) return builder.constant(expand_linear(op, data, linear));
  const Encoding encoding = Encoding::quantized(data.dtype(), std::move(*quantization));
  return builder.add(ops::Dequantize{}, {builder.constant(data, encoding.quantization)});
}

/// The arguments "scale" and "zero_point": each is one number, or a list along the axis.
Linear read_along_axis(Operator& op, int rank) {
  op.ignore({"axis"});
  const Tensor scales = stored(op, "scale");
  const Parameters offsets = stored_if_given(op, "zero_point");
  const std::int64_t count = std::max(std::ssize(scales), offsets ? std::ssize(*offsets) : 1);
  Shape counts(rank, 1);
  if (count != 1) counts[op.axis(rank)] = count;
  const auto spread = [&](const Tensor& list) {
    if (list.size() != 1) return reshaped(list, counts);
    Tensor copies = allocate_tensor(list.dtype(), counts);
    for (std::int64_t i = 0; i < count; ++i) copy_elements(list, 0, copies, i, 1);
    return copies;
  };
  return {spread(scales), offsets ? Parameters(spread(*offsets)) : std::nullopt};
}

Results affine_dequantize(Operator& op) {
  const Tensor data = stored(op, "quantized_data");
  return dequantized_weights(op, data, read_along_axis(op, static_cast<int>(data.shape().size())));
}

Linear read_blocks(Operator& op) { return {stored(op, "scale"), stored_if_given(op, "offset")}; }

Results blockwise_shift_scale(Operator& op) {
  return dequantized_weights(op, stored(op, "data"), read_blocks(op));
}

Encoding activation_encoding(Operator& op, const Value* x, DType dtype) {
  const Linear linear = read_along_axis(op, x->rank());
  std::optional<Quantization> quantization = as_quantization(linear, dtype, linear.scales.shape());
  if (!quantization)
    fail(ErrorCode::kUnsupported, "these scales or zero points, for {}", to_string(dtype));
  return Encoding::quantized(dtype, std::move(*quantization));
}

Results quantize(Operator& op) {
  Value* x = op.input("input");
  const auto dtype =
      op.choice<DType>("output_dtype", {{"uint8", DType::kUInt8}, {"int8", DType::kInt8}});
  return ops::quantize(op.builder(), x, activation_encoding(op, x, dtype));
}

Results dequantize(Operator& op) {
  Value* x = op.encoded_input("input");
  const Encoding encoding = activation_encoding(op, x, x->dtype());
  return op.builder().add(ops::Dequantize{},
                          {ops::reinterpret(op.builder(), x, encoding.quantization)});
}

/// `table` is [blocks along each axis..., entries, vector]. A vector lies along `vector_axis`.
Tensor look_up(Operator& op, const Tensor& indices, const Tensor& table) {
  Shape shape = indices.shape();
  const int rank = static_cast<int>(shape.size());
  require(std::ssize(table.shape()) == rank + 2 && element_size(indices.dtype()) == 1,
          "a table of shape {} does not fit indices {}{}", to_string(table.shape()),
          to_string(indices.dtype()), to_string(shape));
  BlockWalk blocks(shape, Shape(table.shape().begin(), table.shape().end() - 2));
  const std::int64_t entries = table.shape()[rank];
  const std::int64_t length = table.shape()[rank + 1];
  op.ignore({"vector_axis"});
  std::int64_t inner = 1;
  if (length != 1) {
    const int axis = ops::resolve_axis(op.integer("vector_axis"), rank);
    inner = ops::AxisSplit(shape, axis).inner;
    shape[axis] = (Dim(shape[axis]) * length).value();
  }
  charge(op, table.dtype(), shape);
  Tensor dense = allocate_tensor(table.dtype(), shape);
  const std::size_t width = element_size(table.dtype());
  const std::byte* from = table.bytes().data();
  std::byte* to = dense.mutable_bytes().data();
  for_each_index(std::ssize(indices), op.scope().stop(), [&](std::int64_t i) {
    const auto index = std::to_integer<std::int64_t>(indices.bytes()[i]);
    require(index < entries, "index {} is outside a table of {}", index, entries);
    const std::int64_t source = (blocks.next() * entries + index) * length;
    const std::int64_t target = length == 1 ? i : i / inner * inner * length + i % inner;
    for (std::int64_t part = 0; part < length; ++part)
      std::copy_n(from + (source + part) * width, width, to + (target + part * inner) * width);
  });
  return dense;
}

/// Before iOS 18, codes come packed in a list of bytes, with their shape beside them.
Tensor codes_in(Operator& op, std::string_view name, std::int64_t bits) {
  Tensor codes = stored(op, name);
  if (!op.has("shape")) return codes;
  return unpack_codes(codes.bytes(), bits, op.integers("shape"), BitOrder::kLowestFirst,
                      op.scope().stop());
}

Results lut_to_dense(Operator& op) {
  Tensor table = stored(op, "lut");
  const Tensor indices = codes_in(op, "indices", std::countr_zero(table.size()));
  if (op.has("shape")) {
    Shape shape(indices.shape().size(), 1);
    shape.insert(shape.end(), {std::ssize(table), 1});
    table = reshaped(table, shape);
  }
  return op.scope().constant(look_up(op, indices, table));
}

/// The places where a mask is set.
template <typename Visit>
void for_each_set(const Tensor& mask, const Stop& stop, const Visit& visit) {
  require(element_size(mask.dtype()) == 1, "the mask is {}", to_string(mask.dtype()));
  for_each_index(std::ssize(mask), stop, [&](std::int64_t i) {
    if (mask.bytes()[i] != std::byte{0}) visit(i);
  });
}

std::int64_t count_set(const Tensor& mask) {
  return std::ssize(mask.bytes()) - std::ranges::count(mask.bytes(), std::byte{0});
}

Tensor densify(Operator& op, const Tensor& nonzeros, const Tensor& mask) {
  require(count_set(mask) == std::ssize(nonzeros), "its mask has {} places for {} elements",
          count_set(mask), nonzeros.size());
  charge(op, nonzeros.dtype(), mask.shape());
  Tensor dense(nonzeros.dtype(), mask.shape());
  std::int64_t next = 0;
  for_each_set(mask, op.scope().stop(),
               [&](std::int64_t place) { copy_elements(nonzeros, next++, dense, place, 1); });
  return dense;
}

/// The mask, and the elements of `dense` where it is set.
Values sparse_results(Operator& op, const Tensor& dense, const Tensor& mask) {
  Tensor nonzeros = allocate_tensor(dense.dtype(), {count_set(mask)});
  std::int64_t next = 0;
  for_each_set(mask, op.scope().stop(),
               [&](std::int64_t place) { copy_elements(dense, place, nonzeros, next++, 1); });
  return {op.builder().constant(mask), op.scope().constant(nonzeros)};
}

Results sparse_to_dense(Operator& op) {
  return op.scope().constant(densify(op, stored(op, "nonzero_data"), codes_in(op, "mask", 1)));
}

Results lut_to_sparse(Operator& op) {
  const Tensor mask = stored(op, "indices_mask");
  const Tensor indices = densify(op, stored(op, "indices_nonzero_data"), mask);
  const Tensor dense = look_up(op, indices, stored(op, "lut"));
  support(dense.shape() == mask.shape(), "a table of vectors");
  return sparse_results(op, dense, mask);
}

Results sparse_shift_scale(Operator& op) {
  const Tensor mask = stored(op, "data_mask");
  const Tensor data = densify(op, stored(op, "nonzero_data"), mask);
  return sparse_results(op, expand_linear(op, data, read_blocks(op)), mask);
}

Results constexpr_cast(Operator& op) {
  op.ignore({"output_dtype"});
  return op.input("source_val");
}

constexpr Rule kRules[] = {
    {"constexpr_affine_dequantize", affine_dequantize},
    {"constexpr_blockwise_shift_scale", blockwise_shift_scale},
    {"constexpr_cast", constexpr_cast},
    {"constexpr_lut_to_dense", lut_to_dense},
    {"constexpr_lut_to_sparse", lut_to_sparse},
    {"constexpr_sparse_blockwise_shift_scale", sparse_shift_scale},
    {"constexpr_sparse_to_dense", sparse_to_dense},
    {"dequantize", dequantize},
    {"quantize", quantize},
};

}  // namespace

std::span<const Rule> compression_rules() { return kRules; }

}  // namespace sanderling::coreml
