#include "formats/openvino/element_types.h"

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

DType to_dtype(std::string_view name) {
  const std::optional<DType> dtype = find_dtype(name);
  formats::support(dtype.has_value(), "element type '{}'", name);
  return *dtype;
}

}  // namespace sanderling::openvino
