/// Operators that several formats have, written in the graph's own.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "ops/build.h"
#include "ops/reduce.h"

namespace sanderling::formats {

/// The elements of an operand that decides the form of the graph. See deferral.h.
Integers constant_integers(const Value* list, std::string_view role);
std::int64_t constant_integer(const Value* scalar, std::string_view role);
/// The size of an axis. Throws NeedsRunTime unless it is the same in every run.
std::int64_t fixed_size(const Value* x, int axis, std::string_view role);
void require_rank(const Value* x, int rank, std::string_view role);
/// first, first + 1, ... end - 1
Integers count_up(std::int64_t first, std::int64_t end);

/// Gives x the name of a tensor of the file. If x has a name already, a copy of x gets it.
Value* named(Builder& builder, Value* x, std::string_view name);

/// x itself if it has that type.
Value* cast(Builder& builder, Value* x, DType dtype);
/// The elements of x in one row; x itself if they are.
Value* flatten(Builder& builder, Value* x);
/// The elements at `indices` of the list made of `first` and then `second`, which have one type.
Value* pick(Builder& builder, Value* first, Value* second, const Integers& indices);

Value* unary(Builder& builder, ops::Unary::Function function, Value* x);
/// Applies a binary function to x and a number.
Value* with_number(Builder& builder, ops::Binary::Function function, Value* x, double number);
/// Applies a binary function to the operands from left to right.
Value* combine(Builder& builder, ops::Binary::Function function, std::span<Value* const> operands);
/// Keeps the reduced axes, with size 1.
Value* reduce(Builder& builder, ops::Reduce::Function function, Value* x, const Integers& axes);
Value* log_softmax(Builder& builder, Value* x, int axis);

/// Merges the axes before `axis` into rows, and the others into columns.
Value* as_matrix(Builder& builder, Value* x, int axis);
/// Like ops::squeeze(), but no axes stands for every axis of size 1.
Value* squeeze(Builder& builder, Value* x, Integers axes);
Value* transpose(Builder& builder, Value* x, const Integers& axes);
/// Swaps the last two axes.
Value* transpose_matrix(Builder& builder, Value* x);
/// Cuts x into consecutive pieces. One length may be -1, to take what the others leave.
std::vector<Value*> split(Builder& builder, Value* x, int axis, const Integers& lengths);
/// Cuts x into `count` pieces of equal length, but for the last, which may be shorter.
std::vector<Value*> split_evenly(Builder& builder, Value* x, int axis, std::int64_t count);
Value* tile(Builder& builder, Value* x, const Integers& repeats);
/// The side of the squares that move between an image's depth and its space.
std::int64_t checked_block_size(std::int64_t size);
/// Reshapes x to `parts`, transposes it, and reshapes it to `result`. Both are expressions in
/// axis_sizes(x).
Value* regroup(Builder& builder, Value* x, Dims parts, Permutation permutation, Dims result);

}  // namespace sanderling::formats
