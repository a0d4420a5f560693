#include "formats/openvino/element_types.h"

#include <algorithm>
#include <array>

#include "base/tensor.h"
#include "base/text.h"
#include "formats/refusals.h"

namespace sanderling::openvino {
namespace {

struct Spelling {
  std::string_view in_attributes;
  DType dtype;
  std::string_view in_ports = in_attributes;
};

constexpr Spelling kSpellings[] = {
    {"f32", DType::kFloat32, "fp32"},
    {"f16", DType::kFloat16, "fp16"},
    {"f64", DType::kFloat64, "fp64"},
    {"bf16", DType::kBFloat16},
    {"boolean", DType::kBool, "bool"},
    {"i4", DType::kInt4},
    {"i8", DType::kInt8},
    {"i16", DType::kInt16},
    {"i32", DType::kInt32},
    {"i64", DType::kInt64},
    {"u4", DType::kUInt4},
    {"u8", DType::kUInt8},
    {"u16", DType::kUInt16},
    {"u32", DType::kUInt32},
    {"u64", DType::kUInt64},
    {"f8e4m3", DType::kFloat8E4M3FN},
    {"f8e5m2", DType::kFloat8E5M2},
    {"f8e8m0", DType::kFloat8E8M0FNU},
    {"f4e2m1", DType::kFloat4E2M1FN},
};

}  // namespace

std::optional<DType> find_dtype(std::string_view name) {
  for (const Spelling& spelling : kSpellings) {
    if (is_one_of(name, {spelling.in_attributes, spelling.in_ports})) return spelling.dtype;
  }
  return std::nullopt;
}

Tensor decode_normal_floats(const Tensor& codes) {
  static constexpr std::array kQuantiles = {-1.0F,        -0.6961928F,  -0.52507305F,  -0.3949175F,
                                            -0.28444138F, -0.18477343F, -0.091050036F, 0.0F,
                                            0.0795803F,   0.1609302F,   0.2461123F,    0.33791524F,
                                            0.44070983F,  0.562617F,    0.72295684F,   1.0F};
  Tensor floats = allocate_tensor(DType::kFloat32, codes.shape());
  std::ranges::transform(codes.bytes(), floats.mutable_values<float>().begin(), [](std::byte code) {
    return kQuantiles[std::to_integer<int>(code) & 15];
  });
  return floats;
}

DType to_dtype(std::string_view name) {
  const std::optional<DType> dtype = find_dtype(name);
  formats::support(dtype.has_value(), "element type '{}'", name);
  return *dtype;
}

}  // namespace sanderling::openvino
