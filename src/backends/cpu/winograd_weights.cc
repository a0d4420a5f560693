#include "backends/cpu/winograd_weights.h"

#include <algorithm>

#include "base/checked.h"

namespace sanderling::cpu {
namespace {

constexpr std::int64_t kFloatBytes = sizeof(float);

/// Returns the size of the blob.
std::int64_t lay_out_bands(WinogradWeights& weights, std::int64_t channels) {
  std::int64_t size = 0;
  for (std::int64_t first = 0; first < channels; first += WinogradWeights::kBandColumns) {
    WinogradWeights::Band band = {
        {first, std::min(WinogradWeights::kBandColumns, channels - first)}, {}, 0};
    for (const Range& cut : cut_into_panels(band.columns.count, weights.gemm)) {
      const std::int64_t vectors = divide_up(cut.count, weights.gemm.lanes);
      const std::int64_t bytes = (weights.inputs + 1) * vectors * weights.gemm.lanes * kFloatBytes;
      band.panels.push_back({{first + cut.first, cut.count},
                             0,
                             static_cast<int>(vectors),
                             {size + band.point_bytes, bytes}});
      band.point_bytes += bytes;
    }
    size += band.point_bytes * weights.points();
    weights.bands.push_back(std::move(band));
  }
  return size;
}

void fill_bands(const WinogradWeights& weights, const Filter& filter, const Target& target,
                std::byte* blob) {
  const kernels::GemmKernels& gemm = weights.gemm;
  const Buffer plain((filter.depth() + 1) * gemm.widest_panel * gemm.lanes * kFloatBytes);
  for (const WinogradWeights::Band& band : weights.bands) {
    for (const Panel& panel : band.panels) {
      const std::int64_t width = std::int64_t{panel.vectors} * gemm.lanes;
      filter.read_panel(panel.columns, width, plain.as<float>(), target);
      auto* first = reinterpret_cast<float*>(blob + panel.bytes.first);
      const std::int64_t stride = band.point_bytes / kFloatBytes;
      // The bias is added after the transform back.
      for (int point = 0; point < weights.points(); ++point)
        std::fill_n(first + point * stride, width, 0);
      weights.transforms.transform_weights(plain.as<float>() + width,
                                           {first + width, stride, weights.inputs * width});
    }
  }
}

}  // namespace

WinogradWeights::WinogradWeights(const Filter& filter, int square, const Target& target)
    : square(square),
      inputs(filter.inputs()),
      gemm(kernels::float_gemm(target.set)),
      transforms(square == 2 ? kernels::winograd_family(target.set).two
                             : kernels::winograd_family(target.set).four),
      biases(filter.channels()) {
  for (std::int64_t i = 0; i < filter.channels(); ++i) biases[i] = filter.float_bias(i);
  const auto fill = [&](std::byte* bytes) {
    fill_bands(*this, filter, target, bytes);
    return true;
  };
  blob = target.packer.pack(lay_out_bands(*this, filter.channels()), fill).value();
}

}  // namespace sanderling::cpu
