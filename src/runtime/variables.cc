#include "runtime/variables.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "runtime/signature.h"

namespace sanderling {

Variables::Variables(std::span<const Variable> declared)
    : declared_(declared), cells_(declared.size()) {}

int Variables::find(std::string_view name) const {
  const auto found = std::ranges::find(declared_, name, &Variable::name);
  if (found != declared_.end()) return static_cast<int>(found - declared_.begin());
  fail(ErrorCode::kUnknownName, "there is no variable named '{}'; the variables are {}", name,
       quote_names(declared_, &Variable::name));
}

const Tensor* Variables::value(int index) const {
  const Cell& cell = cells_.at(index);
  if (cell.is_pending) return &cell.pending;
  if (cell.is_assigned) return &cell.committed;
  return declared_[index].initial ? &*declared_[index].initial : nullptr;
}

const Tensor& Variables::read(int index) const {
  if (const Tensor* tensor = value(index)) return *tensor;
  fail(ErrorCode::kUnassignedVariable, "variable '{}' is read before it has been assigned",
       declared_[index].name);
}

void Variables::assign(int index, const TensorView& value, const Stop& stop) {
  Cell& cell = cells_.at(index);
  const Variable& variable = declared_[index];
  const bool has_dtype = value.dtype() == variable.type.dtype();
  if (!has_dtype || !conforms(value, variable.type)) {
    fail(has_dtype ? ErrorCode::kWrongShape : ErrorCode::kWrongType,
         "variable '{}' is {}, and cannot take {}{}", variable.name, to_string(variable.type),
         to_string(value.dtype()), to_string(value.shape()));
  }
  // Room for the shape on both sides, so that swapping them never allocates.
  if (!cell.is_assigned) point(cell.committed, value.dtype(), value.shape(), nullptr, nullptr);
  cell.is_pending = true;
  cell.buffers.take(cell.pending, value.dtype(), value.shape());
  if (value.dtype() != DType::kString) cell.buffers.keep_spare(std::ssize(value.bytes()));
  copy_tensor(value, cell.pending, stop);
}

void Variables::reset(int index) {
  cells_[index].is_assigned = false;
  clear(cells_[index].committed);
}

void Variables::finish(bool keep) {
  for (Cell& cell : cells_) {
    if (!std::exchange(cell.is_pending, false)) continue;
    if (keep) {
      std::swap(cell.committed, cell.pending);
      cell.is_assigned = true;
    }
    clear(cell.pending);
  }
}

void Variables::drop_idle() {
  for (Cell& cell : cells_) cell.buffers.drop_idle();
}

std::int64_t Variables::bytes() const {
  std::int64_t total = 0;
  for (const Cell& cell : cells_) total += cell.buffers.bytes();
  return total;
}

}  // namespace sanderling
