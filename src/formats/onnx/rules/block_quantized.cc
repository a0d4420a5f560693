// Weights in blocks, as ONNX Runtime's weight-only quantisers write them. They stay packed in the
// imported graph, and are unpacked only on their way into a kernel's own layout.
#include "base/checked.h"
#include "base/limits.h"
#include "base/narrow.h"
#include "formats/deferral.h"
#include "formats/onnx/quantization.h"
#include "formats/onnx/rules.h"
#include "graph/elements.h"
#include "ops/matmul.h"
#include "ops/movement.h"
#include "ops/packing.h"

namespace sanderling::onnx {
namespace {

std::int64_t read_size(Operator& op, std::string_view name, std::optional<std::int64_t> fallback) {
  const std::int64_t size = op.integer(name, fallback);
  require(size >= 1 && size <= kMaxElements, "{} is {}", name, size);
  return size;
}

DType read_code_type(Operator& op) {
  const std::int64_t bits = op.integer("bits", 4);
  support(bits == 2 || bits == 4 || bits == 8, "weights of {} bits", bits);
  return bits == 2 ? DType::kUInt2 : bits == 4 ? DType::kUInt4 : DType::kUInt8;
}

Value* middle_code(Builder& builder, DType code) {
  return ops::scalar(builder, 1 << (bit_count(code) - 1), {code});
}

/// The first `count` codes along the last axis.
Value* unpack_codes(Builder& builder, Value* packed, DType code, std::int64_t count) {
  require(packed->dtype() == DType::kUInt8 && packed->rank() > 0, "packed weights must be uint8");
  if (code == DType::kUInt8 && packed->shape().back() == count) return packed;
  const ops::Unpack unpack{{packed->rank() - 1, 1 << bit_count(code)}, code};
  return builder.add(unpack, {packed, ops::integers(builder, {count})});
}

/// A constant as a matrix, whatever its shape in the file.
Tensor constant_matrix(const Value* x, std::int64_t rows, std::int64_t columns,
                       std::string_view role) {
  const Tensor& data = formats::constant_data(x, role);
  require(std::cmp_equal(data.size(), checked_multiply(rows, columns)),
          "the {} have shape {}, but need {} by {} elements", role, to_string(data.shape()), rows,
          columns);
  return reshaped(data, {rows, columns});
}

struct BlockMatrix {
  DType code;
  std::int64_t rows;
  std::int64_t depth;
  std::int64_t block_size;

  std::int64_t blocks() const { return divide_up(depth, block_size); }
  std::int64_t bytes_for(std::int64_t codes) const { return divide_up(codes * bit_count(code), 8); }
};

Value* unpack_zero_points(Builder& builder, const Value* packed, const BlockMatrix& matrix) {
  require(packed->dtype() == DType::kUInt8, "the zero points are {}", to_string(packed->dtype()));
  const std::int64_t row_bytes = matrix.bytes_for(matrix.blocks());
  const Tensor stored = constant_matrix(packed, matrix.rows, row_bytes, "zero points");
  Tensor codes = allocate_tensor(matrix.code, {matrix.rows, matrix.blocks()});
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    unpack_bits(&stored.bytes()[row * row_bytes], bit_count(matrix.code),
                codes.mutable_bytes().subspan(row * matrix.blocks(), matrix.blocks()));
  }
  return builder.constant(std::move(codes));
}

/// What fractional zero points add to a product that took the middle code for its zero point: each
/// block's sum of x, times its scale and the difference.
Value* zero_point_correction(Operator& op, Value* x, Value* scales, const BlockMatrix& matrix) {
  Builder& builder = op.builder();
  const auto real = [&](Value* y) { return formats::cast(builder, y, DType::kFloat32); };
  Value* given =
      builder.constant(constant_matrix(op.input(3), matrix.rows, matrix.blocks(), "zero points"));
  Value* shifts = ops::binary(builder, BinaryFunction::kSubtract,
                              real(middle_code(builder, matrix.code)), real(given));
  Integers pads(x->rank() * std::size_t{2});
  pads.back() = matrix.blocks() * matrix.block_size - matrix.depth;
  x = builder.add(ops::Pad{}, {x, ops::integers(builder, pads)});
  Dims shape = ops::axis_sizes(x);
  shape.back() = matrix.blocks();
  shape.emplace_back(matrix.block_size);
  Value* sums = builder.add(ops::Reduce{ReduceFunction::kSum, /*keep_dims=*/false},
                            {ops::reshape(builder, x, shape), ops::integers(builder, {-1})});
  return builder.add(ops::MatMul{.transpose_b = true},
                     {sums, ops::binary(builder, BinaryFunction::kMultiply, shifts, real(scales))});
}

Results matmul_n_bits(Operator& op) {
  Builder& builder = op.builder();
  op.ignore({"accuracy_level"});  // It allows less precision than float32, which is used here.
  support(!op.flag("weight_prepacked"), "weights laid out for a GPU");
  support(!op.has_input(4), "group indices");
  const BlockMatrix matrix{read_code_type(op), read_size(op, "N", {}), read_size(op, "K", {}),
                           read_size(op, "block_size", {})};
  support(product(op.input(1)->shape()) != 0, "empty weights");
  const std::int64_t row_bytes = matrix.blocks() * matrix.bytes_for(matrix.block_size);
  require(matrix.block_size % 4 == 0, "the block size is {}", matrix.block_size);
  Value* codes = unpack_codes(builder, ops::reshape(builder, op.input(1), {matrix.rows, row_bytes}),
                              matrix.code, matrix.depth);
  const bool has_fractions = op.has_input(3) && is_float(op.input(3)->dtype());
  const Linear linear{
      builder.constant(constant_matrix(op.input(2), matrix.rows, matrix.blocks(), "scales")),
      op.has_input(3) && !has_fractions ? unpack_zero_points(builder, op.input(3), matrix)
                                        : middle_code(builder, matrix.code),
      1, matrix.block_size};
  const std::optional<Encoding> encoding = fixed_encoding(op, linear, matrix.code);
  Value* weights = encoding ? ops::reinterpret(builder, codes, encoding->quantization)
                            : dequantize(op, codes, linear);

  Value* a = op.input(0);
  Value* x = formats::cast(builder, a, DType::kFloat32);
  if (a->rank() == 1) x = ops::unsqueeze(builder, x, {0});
  Value* bias = op.has_input(5) ? formats::cast(builder, op.input(5), DType::kFloat32) : nullptr;
  Value* y = builder.add(ops::MatMul{.transpose_b = true}, {x, weights, bias});
  if (has_fractions) {
    y = ops::binary(builder, BinaryFunction::kAdd, y,
                    zero_point_correction(op, x, linear.scale, matrix));
  }
  return formats::cast(builder, a->rank() == 1 ? ops::squeeze(builder, y, {0}) : y, a->dtype());
}

/// Takes rows from a table of packed bytes and from its parameters, and unpacks only those.
Value* gather_packed(Operator& op, const Linear& table, DType code) {
  Builder& builder = op.builder();
  const auto rows = [&](Value* x) { return builder.add(ops::Gather{0}, {x, op.input(1)}); };
  const auto last_size = [](const Value* x) { return formats::fixed_size(x, -1, "a table"); };
  Value* codes =
      unpack_codes(builder, rows(op.input(0)), code, last_size(op.input(0)) * 8 / bit_count(code));
  Value* zero_point = table.zero_point != nullptr ? unpack_codes(builder, rows(table.zero_point),
                                                                 code, last_size(table.scale))
                                                  : middle_code(builder, code);
  return dequantize(
      op, codes,
      {rows(table.scale), zero_point, table.axis + op.input(1)->rank() - 1, table.block_size});
}

Results gather_block_quantized(Operator& op) {
  Builder& builder = op.builder();
  Value* data = op.input(0);
  const int axis = ops::resolve_axis(op.integer("gather_axis", 0), data->rank());
  Linear table =
      read_linear(op, 2, ops::resolve_axis(op.integer("quantize_axis", 1), data->rank()));
  table.block_size = read_size(op, "block_size", 128);
  const DType code = read_code_type(op);
  Value* y = nullptr;
  if (data->dtype() == DType::kUInt8) {
    support(axis == 0 && table.axis != 0,
            "bytes with axes other than gather_axis 0 and a later one");
    y = gather_packed(op, table, code);
  } else {
    support(is_integer(data->dtype()), "a table of {}", to_string(data->dtype()));
    y = builder.add(ops::Gather{axis}, {dequantize(op, data, table), op.input(1)});
  }
  return formats::cast(builder, y, table.scale->dtype());
}

constexpr Rule kRules[] = {
    {"com.microsoft.GatherBlockQuantized", gather_block_quantized},
    {"com.microsoft.MatMulNBits", matmul_n_bits},
};

}  // namespace

std::span<const Rule> block_quantized_rules() { return kRules; }

}  // namespace sanderling::onnx
