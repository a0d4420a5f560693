#include "backends/cpu/encodings.h"

#include <cstring>

#include "graph/elements.h"

namespace sanderling::cpu {

Tensor real_zero(const Encoding& encoding) {
  Tensor zero(encoding.dtype, {});
  if (encoding.quantization) Writer(zero).set_integer(0, encoding.zero_point());
  return zero;
}

kernels::ByteCoding byte_coding(const Encoding& encoding) {
  kernels::ByteCoding coding;
  coding.flip = encoding.dtype == DType::kInt8 ? 0x80 : 0;
  coding.range.zero_point = coding.flip;
  if (encoding.quantization) {
    coding.scale = encoding.scale();
    coding.range.zero_point += encoding.zero_point();
  }
  return coding;
}

kernels::ByteTable byte_table(const Encoding& from, const std::optional<ops::Unary>& function,
                              const Encoding& to) {
  kernels::ByteTable table;
  Tensor inputs(from.dtype, {std::ssize(table)});
  Tensor outputs(to.dtype, {std::ssize(table)});
  const Reader reader(inputs, from.quantization.get());
  Writer writer(outputs, to.quantization.get());
  Writer stored(inputs);
  for (std::int64_t byte = 0; byte < std::ssize(table); ++byte) {
    stored.set_integer(byte, byte);
    const double real = reader.real(byte);
    writer.set_real(byte, function ? function->apply(real) : real);
  }
  std::memcpy(table.data(), outputs.bytes().data(), table.size());
  return table;
}

}  // namespace sanderling::cpu
