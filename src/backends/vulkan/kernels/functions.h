/// The shaders' codes for elementwise functions. Each refuses one that has none.
#pragma once

#include "backends/vulkan/kernel.h"
#include "ops/elementwise.h"
#include "ops/epilogue.h"

namespace sanderling::vulkan {

int code_of(const ops::Unary& unary);
int code_of(const ops::Binary& binary, DType dtype);

/// An epilogue as epilogue.glsl takes it.
class FusedSteps {
 public:
  FusedSteps() = default;
  explicit FusedSteps(const ops::Epilogue& epilogue);

  /// Such as "+add+clamp".
  const std::string& suffix() const { return suffix_; }
  /// Adds its constants and addends to a Dispatch that writes the result.
  void add_to(Dispatch& dispatch) const;

 private:
  std::vector<std::uint32_t> constants_;
  std::vector<int> addends_;
  std::string suffix_;
};

}  // namespace sanderling::vulkan
