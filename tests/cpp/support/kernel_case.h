/// One operator on random data, run on every instruction set and compared with its reference.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <string_view>

#include "graph/builder.h"
#include "ops/epilogue.h"
#include "ops/window.h"
#include "support/tensors.h"

namespace sanderling::test {

class KernelCase : public Random {
 public:
  explicit KernelCase(int seed);

  Builder& builder() { return builder_; }
  const std::vector<Tensor>& inputs() const { return inputs_; }
  /// An input that ends where an unreadable page begins.
  Value* input(const Encoding& encoding, const Tensor& data);
  Value* input(const Encoding& encoding, const Shape& shape) {
    return input(encoding, tensor(encoding.dtype, shape));
  }

  /// Often just off a multiple of a vector.
  std::int64_t awkward_size(std::int64_t largest);
  /// Real values span about [-2, 2].
  Encoding bytes(DType dtype = DType::kUInt8);
  /// Random padding, strides and dilation. An input of 9 or more always fits sizes up to 5.
  ops::Window window(std::int64_t height, std::int64_t width);
  /// Up to three steps. Operands to add, of `shape`, are appended to `inputs`.
  ops::Epilogue epilogue(Encoding product, const Shape& shape, std::vector<Value*>& inputs);

  /// Expects a kernel whose name starts with `kernel`, a result within `tolerance` of the
  /// reference's, and the same bits on any number of threads.
  void expect_agreement(Value* result, std::string_view kernel, double tolerance = 0);
  void expect_bfloat16_agreement(Value* result, double tolerance);

 private:
  std::shared_ptr<Graph> graph_;
  Builder builder_;
  std::vector<Tensor> inputs_;
};

/// Runs `check` on a new case for each seed, up to the first failure.
void for_each_seed(int seeds, const std::function<void(KernelCase&)>& check);

}  // namespace sanderling::test
