/// The element types of 8 bits or fewer that C++ lacks. In memory each element takes a byte, and
/// lies in its low bits. Files pack them, the first in the lowest bits.
#pragma once

#include <sanderling/tensor.h>

#include <cstdint>
#include <span>

namespace sanderling {

/// How many bits of an element count.
int bit_count(DType dtype);
inline bool is_sub_byte(DType dtype) { return bit_count(dtype) < 8; }
bool is_narrow_float(DType dtype);

double from_narrow_float(DType dtype, std::uint8_t bits);
/// Rounds to nearest, ties to even; for float8_e8m0fnu, ties go up. A number too large becomes
/// infinity, or NaN if the type lacks that, or the largest if it lacks both.
std::uint8_t to_narrow_float(DType dtype, double value);
double largest_narrow_float(DType dtype);

enum class PowerRounding { kUp, kDown, kNearest };
/// The float8_e8m0fnu for a magnitude. One too small gives the least. One too large gives the
/// largest if `saturate`, and else NaN.
std::uint8_t to_power_of_two(double value, PowerRounding rounding, bool saturate);

/// The bytes that a file takes for a tensor of any numeric type.
std::int64_t packed_byte_count(DType dtype, std::span<const std::int64_t> shape);
/// Fills `codes` from `packed`. `bits` divides 8.
void unpack_bits(const std::byte* packed, int bits, std::span<std::byte> codes);
/// The tensor that a file stores in `bytes`. It points there, unless it must be unpacked.
Tensor stored_tensor(DType dtype, Shape shape, std::span<const std::byte> bytes,
                     std::shared_ptr<const void> owner);

}  // namespace sanderling
