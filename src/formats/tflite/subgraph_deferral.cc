// The part of SubgraphImporter that puts operators off until a run. See formats/deferral.h.
#include <algorithm>

#include "base/limits.h"
#include "formats/deferral.h"
#include "formats/tflite/declarations.h"
#include "formats/tflite/subgraph_importer.h"

namespace sanderling::tflite {
namespace {

/// Each deferred part lies inside the last. From this depth on, an operator is deferred alone, so
/// that any number of them stay within the limit on nesting.
constexpr int kDepthOfLoneDeferrals = kMaxNesting / 4;

Integers without_repeats(Integers values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
  return values;
}

}  // namespace

std::int64_t SubgraphImporter::defer(Stretch stretch, const Integers& outputs,
                                     const NeedsRunTime& need,
                                     const std::vector<Operand>& operands) {
  std::vector<Value*> given(operands.size());
  std::ranges::transform(operands, given.begin(), &Operand::value);
  const std::vector<const Value*> revealed = formats::operands_to_reveal(need, given);
  const bool is_alone = scope_.depth >= kDepthOfLoneDeferrals;
  if (is_alone) stretch.end = stretch.begin + 1;
  Integers results = without_repeats(is_alone ? entry(stretch.begin).outputs : outputs);
  std::erase_if(results, [&](std::int64_t index) {
    return values_.contains(index) || refused_.contains(index) || variable_of(index) >= 0;
  });
  check_types(stretch);

  const Integers inputs = values_read(stretch);
  std::vector<Value*> values;
  for (const std::int64_t index : inputs) values.push_back(values_.at(index));
  std::vector<Type> types;
  for (const std::int64_t index : results) types.push_back(deferred_type(index));
  const Scope inner = {scope_.subgraph, scope_.path, scope_.depth + 1};
  const auto remainder = [source = import_.source, inner, stretch, inputs, results](
                             Builder& builder, std::span<Value* const> known, const Stop& stop) {
    Import import(source, stop);
    SubgraphImporter importer(import, inner, builder);
    for (std::size_t i = 0; i < inputs.size(); ++i) importer.bind(inputs[i], known[i]);
    std::vector<Value*> computed = importer.run(stretch, results);
    import.refusals.throw_if_any();
    return computed;
  };
  const std::vector<Value*> computed = formats::defer(builder_, values, revealed, types, remainder);
  for (std::size_t i = 0; i < results.size(); ++i) define(results[i], computed[i]);
  return stretch.end;
}

void SubgraphImporter::check_types(Stretch stretch) {
  for (std::int64_t position = stretch.begin; position < stretch.end; ++position) {
    import_.stop.check();
    const Entry op = entry(position);
    rule_for(op);
    for (const std::int64_t index : called_subgraphs(file(), op.table, op.type)) {
      if (!import_.checked_subgraphs.insert(index).second) continue;
      SubgraphImporter callee(import_, {index, "", scope_.depth + 1}, builder_);
      callee.check_types({0, length(callee.subgraph_.operators())});
    }
  }
}

Integers SubgraphImporter::values_read(Stretch stretch) {
  Integers read;
  for (std::int64_t position = stretch.begin; position < stretch.end; ++position) {
    const schema::Operator& table = element(subgraph_.operators(), position, "operator");
    for (const std::int64_t index : file().integers(table.inputs())) {
      if (values_.contains(index)) read.push_back(index);
    }
  }
  return without_repeats(std::move(read));
}

/// Files declare the sizes from before any resizing, so only the rank is taken from them. TFLite
/// ignores a result's shape, so even that counts only where the writer took care over it.
Type SubgraphImporter::deferred_type(std::int64_t index) {
  Type type = declared_type(file(), tensor(index));
  if (!tensor(index).has_rank() && length(tensor(index).shape_signature()) == 0) {
    return {type.encoding, {}, type.kind, /*has_rank=*/false};
  }
  const int fixed_axes = type.has_rank && kind_of(tensor(index)) == TensorKind::kComplex ? 1 : 0;
  for (int axis = 0; axis < type.rank() - fixed_axes; ++axis) type.shape[axis] = Dim::unknown();
  return type;
}

}  // namespace sanderling::tflite
