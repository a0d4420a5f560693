#include "runtime/devices.h"

#include <sanderling/devices.h>

#include <algorithm>
#include <charconv>

#include "backends/vulkan/backend.h"
#include "base/error.h"
#include "kernels/instruction_set.h"
#include "runtime/cache/kept_bytes.h"

namespace sanderling {
namespace {

DeviceInfo describe_cpu() {
  const kernels::InstructionSet set = kernels::choose_instruction_set();
  DeviceInfo cpu = {"cpu", std::string(to_string(set)), "cpu", {"f32"}};
  if (set == kernels::InstructionSet::kAvx512Bf16) cpu.precisions.emplace_back("bf16");
  return cpu;
}

std::size_t vulkan_index(std::string_view name) {
  constexpr std::string_view kPrefix = "vulkan:";
  if (name == "vulkan") return 0;
  if (name.starts_with(kPrefix)) {
    std::size_t index = 0;
    const char* end = name.data() + name.size();
    const auto [rest, error] = std::from_chars(name.data() + kPrefix.size(), end, index);
    if (error == std::errc() && rest == end) return index;
  }
  fail(ErrorCode::kInvalidArgument,
       "unknown device '{}'; there are 'cpu', 'vulkan' and those such as 'vulkan:1'", name);
}

}  // namespace

std::vector<DeviceInfo> devices() {
  std::vector found = {describe_cpu()};
  try {
    for (DeviceInfo& gpu : vulkan::list_devices()) found.push_back(std::move(gpu));
  } catch (const Error& error) {
    if (error.code() != ErrorCode::kDeviceUnavailable) throw;
  }
  return found;
}

DeviceInfo find_device(std::string_view name) {
  if (name == "cpu") return describe_cpu();
  const std::size_t index = vulkan_index(name);
  const auto find = [&] {
    std::vector<DeviceInfo> gpus = vulkan::list_devices();
    if (index < gpus.size()) return std::move(gpus[index]);
    fail(ErrorCode::kDeviceUnavailable, "the last is '{}' ({})", gpus.back().name,
         gpus.back().description);
  };
  return with_context(find, [&] { return fmt::format("there is no device '{}'", name); });
}

void check_device_options(const LoadOptions& options) {
  const std::string& precision = options.precision;
  if (precision != "f32" && precision != "bf16" && precision != "f16") {
    fail(ErrorCode::kInvalidArgument,
         "unknown precision '{}'; there are 'f32', 'bf16' and, for a GPU, 'f16'", precision);
  }
  if (options.device == "cpu") {
    if (precision != "f16") return;
    fail(ErrorCode::kInvalidArgument, "precision 'f16' is for a GPU; the CPU has 'f32' and 'bf16'");
  }
  const DeviceInfo gpu = find_device(options.device);
  if (std::ranges::count(gpu.precisions, precision) == 0) {
    fail(ErrorCode::kUnsupported, "'{}' ({}) cannot compute in precision '{}'", gpu.name,
         gpu.description, precision);
  }
  if (!options.optimize) {
    fail(ErrorCode::kInvalidArgument,
         "a model that is not optimised runs on the CPU's reference operators, never on '{}'",
         options.device);
  }
}

std::shared_ptr<const DeviceBackend> open_device(const LoadOptions& options, const Stop& stop) {
  if (options.device == "cpu") return nullptr;
  const DeviceInfo gpu = find_device(options.device);
  vulkan::Options chosen = {.allows_float16 = options.precision == "f16"};
  if (!options.cache_folder.empty()) {
    const cache::KeptBytes shaders(options, "shaders for " + gpu.description);
    chosen.stored_pipelines = shaders.read(stop);
    chosen.store_pipelines = [shaders](std::span<const std::byte> bytes) { shaders.write(bytes); };
  }
  return with_context([&] { return vulkan::open_backend(vulkan_index(gpu.name), chosen); },
                      [&] { return fmt::format("cannot open '{}'", gpu.name); });
}

}  // namespace sanderling
