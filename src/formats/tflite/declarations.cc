#include "formats/tflite/declarations.h"

#include <algorithm>

namespace sanderling::tflite {

std::string name_of(ModelFile& file, const schema::Subgraph& subgraph, std::int64_t tensor) {
  std::string name = file.string(element(subgraph.tensors(), tensor, "tensor").name());
  return name.empty() ? fmt::format("tensor_{}", tensor) : name;
}

TensorKind kind_of(const schema::Tensor& tensor) {
  constexpr int kComplex64 = 8;
  constexpr int kResource = 13;
  switch (tensor.type()) {
    case kComplex64: return TensorKind::kComplex;
    case kResource: return TensorKind::kHandle;
    default: return TensorKind::kPlain;
  }
}

bool is_list(const schema::Tensor& tensor) {
  constexpr int kVariant = 14;
  return tensor.type() == kVariant;
}

Encoding declared_encoding(ModelFile& file, const schema::Tensor& tensor) {
  if (is_list(tensor)) return {};
  switch (kind_of(tensor)) {
    case TensorKind::kComplex: return {DType::kFloat32};
    case TensorKind::kHandle: return {DType::kInt32};
    default: return file.encoding(tensor);
  }
}

bool states_ranks(ModelFile& file) {
  return std::ranges::any_of(file.tables(file.root().subgraphs()), [&](const auto* subgraph) {
    return std::ranges::any_of(file.tables(subgraph->tensors()), &schema::Tensor::has_rank);
  });
}

Type declared_type(ModelFile& file, const schema::Tensor& tensor) {
  if (is_list(tensor)) return {{}, {}, ValueKind::kSequence, /*has_rank=*/false};
  Type type{declared_encoding(file, tensor)};
  Shape shape = file.integers(tensor.shape());
  const Shape signature = file.integers(tensor.shape_signature());
  type.has_rank = !shape.empty() || (signature.empty() && tensor.has_rank());
  if (!type.has_rank) return type;
  if (!signature.empty()) shape = signature;
  if (kind_of(tensor) == TensorKind::kComplex) shape.push_back(2);
  for (const std::int64_t size : shape) type.shape.push_back(size == -1 ? Dim::unknown() : size);
  return type;
}

Integers called_subgraphs(ModelFile& file, const schema::Operator& table, std::string_view type) {
  const auto of_loop = [](const auto& options) {
    return Integers{options.condition_subgraph(), options.body_subgraph()};
  };
  if (type == "IF") {
    const auto& options = options_of<schema::IfOptions>(table);
    return {options.then_subgraph(), options.else_subgraph()};
  }
  if (type == "WHILE") return of_loop(options_of<schema::WhileOptions>(table));
  if (type == "STABLEHLO_WHILE") return of_loop(options_of<schema::HloWhileOptions>(table));
  if (type == "STABLEHLO_CASE") {
    return file.integers(options_of<schema::HloCaseOptions>(table).subgraphs());
  }
  if (type == "STABLEHLO_COMPOSITE") {
    return {options_of<schema::CompositeOptions>(table).subgraph()};
  }
  return {};
}

}  // namespace sanderling::tflite
