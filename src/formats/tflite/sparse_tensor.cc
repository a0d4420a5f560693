#include "formats/tflite/sparse_tensor.h"

#include <numeric>

#include "base/limits.h"
#include "base/narrow.h"

namespace sanderling::tflite {
namespace {

using formats::require;

struct Level {
  std::int64_t size;
  std::int64_t stride;  ///< In the dense tensor.
  bool is_compressed = false;
  Integers starts = {};
  Integers indices = {};
};

Integers read_index_list(ModelFile& file, schema::IndexList type, const void* list) {
  const auto read = [&](const auto* table) {
    file.charge(length(table->values()));
    return numbers<std::int64_t>(table->values());
  };
  if (list == nullptr) return {};
  switch (type) {
    case schema::IndexList::Int32List: return read(static_cast<const schema::Int32List*>(list));
    case schema::IndexList::UInt16List: return read(static_cast<const schema::UInt16List*>(list));
    case schema::IndexList::UInt8List: return read(static_cast<const schema::UInt8List*>(list));
    default: return {};
  }
}

std::vector<Level> read_levels(ModelFile& file, const schema::Sparsity& sparsity,
                               const Shape& shape) {
  const Integers order = file.integers(sparsity.order());
  const Integers block_axes = file.integers(sparsity.block_axes());
  const auto tables = file.tables(sparsity.levels());
  Integers all(shape.size() + block_axes.size());
  std::iota(all.begin(), all.end(), 0);
  require(block_axes.size() <= shape.size() && tables.size() == all.size() &&
              std::ranges::is_permutation(order, all),
          "the levels of its sparse form do not fit shape {}", to_string(shape));

  std::vector<Level> axes;
  const Integers strides = strides_of(shape);
  for (std::size_t i = 0; i < shape.size(); ++i) axes.push_back({shape[i], strides[i]});
  for (const std::int64_t axis : block_axes) {
    const std::int64_t size =
        tables[std::ranges::find(order, std::ssize(axes)) - order.begin()]->size();
    require(axis >= 0 && axis < std::ssize(shape) && size > 0 && axes[axis].size % size == 0,
            "the blocks of its sparse form do not fit shape {}", to_string(shape));
    const std::int64_t stride = axes[axis].stride;
    axes[axis] = {axes[axis].size / size, stride * size};
    axes.push_back({size, stride});
  }

  std::vector<Level> levels;
  for (std::size_t i = 0; i < order.size(); ++i) {
    Level& level = levels.emplace_back(axes[order[i]]);
    level.is_compressed = tables[i]->is_compressed() != 0;
    level.starts = read_index_list(file, tables[i]->starts_type(), tables[i]->starts());
    level.indices = read_index_list(file, tables[i]->indices_type(), tables[i]->indices());
  }
  return levels;
}

/// Copies the elements under one entry of the level before `levels`. Entries are numbered in the
/// order of the file, so that those of the last level are the stored elements.
void fill_dense(std::span<const Level> levels, std::int64_t entry, std::int64_t position,
                const TensorView& values, Tensor& dense) {
  if (levels.empty()) {
    require(std::cmp_less(entry, values.size()), "its sparse form has too few values");
    return copy_elements(values, entry, dense, position, 1);
  }
  const Level& level = levels.front();
  std::int64_t first = entry * level.size;
  std::int64_t end = first + level.size;
  if (level.is_compressed) {
    require(entry + 1 < std::ssize(level.starts), "its sparse form has too few rows");
    first = level.starts[entry];
    end = level.starts[entry + 1];
    require(
        first >= 0 && first <= end && end <= std::ssize(level.indices) && end - first <= level.size,
        "a row of its sparse form is out of range");
  }
  for (std::int64_t i = first; i < end; ++i) {
    const std::int64_t index = level.is_compressed ? level.indices[i] : i - first;
    require(index >= 0 && index < level.size, "its sparse form has index {} on an axis of {}",
            index, level.size);
    fill_dense(levels.subspan(1), i, position + index * level.stride, values, dense);
  }
}

}  // namespace

Tensor densify(ModelFile& file, const schema::Sparsity& sparsity, DType dtype, const Shape& shape,
               std::span<const std::byte> stored) {
  formats::support(dtype != DType::kString, "sparse strings");
  file.charge_dense(byte_count(dtype, shape));
  Tensor dense(dtype, shape);
  if (dense.size() == 0) return dense;
  const Tensor values =
      stored_tensor(dtype, {std::ssize(stored) * 8 / bit_count(dtype)}, stored, nullptr);
  fill_dense(read_levels(file, sparsity, shape), 0, 0, values, dense);
  return dense;
}

}  // namespace sanderling::tflite
