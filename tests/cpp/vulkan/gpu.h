/// The first Vulkan device, for tests. CTest turns the validation layer on, and fails if it speaks.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <memory>

#include "backends/vulkan/vulkan_backend.h"
#include "support/kernel_case.h"
#include "support/run_graph.h"

namespace sanderling::test {

/// Opens the device anew. `alter` may lower its limits, or stand in for some of its functions.
std::shared_ptr<vulkan::Pipelines> open_gpu(
    const std::function<void(vulkan::Api& api, vulkan::Limits& limits)>& alter = nullptr);

/// Lowers a copy of the graph as it stands, with all that the device supports on it.
Program lower_for_gpu(const Graph& graph, const std::shared_ptr<vulkan::Pipelines>& gpu,
                      const vulkan::Options& options = {});

/// The device as it is, or as a smaller one with more cores. That has the least that Vulkan
/// promises of workgroups and shared memory, and it fails the test if a dispatch passes its limits.
enum class GpuSize { kReal, kSmall };
const std::shared_ptr<vulkan::Pipelines>& shared_gpu(GpuSize size = GpuSize::kReal);

/// One operator on random data, run on the device and compared with its reference.
class ShaderCase : public KernelCase {
 public:
  explicit ShaderCase(int seed)
      : KernelCase(seed), size_(seed % 2 == 0 ? GpuSize::kReal : GpuSize::kSmall) {}

  Value* floats(const Shape& shape) { return input({}, shape); }
  Value* add(Op op, std::vector<Value*> operands) {
    return builder().add(std::move(op), std::move(operands));
  }
  Value* list(const Integers& values);
  /// Up to three axes of awkward sizes, and sometimes more of small ones.
  Shape shape();

  /// Expects a shader whose name starts with `kernel`, and each element within `tolerance` of the
  /// reference's, or within that share of it. Infinities and NaN must be where the reference has
  /// them.
  void expect_shader(Value* result, std::string_view kernel, double tolerance = 0,
                     const vulkan::Options& options = {});

 private:
  GpuSize size_;
};

void for_each_case(int seeds, const std::function<void(ShaderCase&)>& check);

}  // namespace sanderling::test
