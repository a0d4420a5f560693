#pragma once

#include <cstdint>
#include <memory>

#include "formats/imported_model.h"
#include "formats/onnx/external_data.h"
#include "formats/onnx/messages.h"
#include "formats/read_budget.h"

namespace sanderling::onnx {

/// The DType for one of ONNX's type numbers. Throws kUnsupported if there is none.
DType to_dtype(std::int64_t data_type);

/// Turns tensor messages into tensors, which point into the model's files where they can.
class TensorLoader {
 public:
  explicit TensorLoader(const ModelBytes& model);

  Tensor load(const TensorMessage& tensor);

  formats::ReadBudget& budget() { return budget_; }
  const formats::WeightFiles& external_data() const { return external_data_; }

 private:
  std::shared_ptr<const void> owner_;
  formats::ReadBudget budget_;
  formats::WeightFiles external_data_;
};

}  // namespace sanderling::onnx
