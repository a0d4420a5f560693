#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "formats/imported_model.h"
#include "runtime/working_memory.h"

namespace sanderling {

/// A Session's variables. An assignment goes to a second buffer, and commit() swaps it in, so work
/// that fails leaves them all as they were.
class Variables {
 public:
  /// Rolls back whatever has not been committed when it ends.
  class Transaction {
   public:
    explicit Transaction(Variables& variables) : variables_(variables) {}
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction() { variables_.finish(/*keep=*/false); }

    void commit() { variables_.finish(/*keep=*/true); }

   private:
    Variables& variables_;
  };

  /// The declarations must outlive it.
  explicit Variables(std::span<const Variable> declared);

  int size() const { return static_cast<int>(declared_.size()); }
  const Variable& declaration(int index) const { return declared_[index]; }
  /// Throws kUnknownName.
  int find(std::string_view name) const;

  /// The latest value, committed or not. Null if it has none.
  const Tensor* value(int index) const;
  /// Throws kUnassignedVariable if it has none.
  const Tensor& read(int index) const;
  /// Copies the value. Throws kWrongType or kWrongShape if it does not suit the declaration.
  void assign(int index, const TensorView& value, const Stop& stop);
  /// Goes back to the declared initial value, or to none, at once.
  void reset(int index);

  void drop_idle();
  std::int64_t bytes() const;

 private:
  struct Cell {
    Tensor committed;
    Tensor pending;
    bool is_assigned = false;
    bool is_pending = false;
    RecycledBuffers buffers;
  };

  void finish(bool keep);

  std::span<const Variable> declared_;
  std::vector<Cell> cells_;
};

}  // namespace sanderling
