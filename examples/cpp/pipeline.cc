// Streams frames through pipeline.json, whose two stages work at the same time.
#include <sanderling/pipeline.h>

#include <algorithm>
#include <iostream>
#include <vector>

namespace sl = sanderling;

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " pipeline.json\n";
    return 2;
  }
  sl::Pipeline pipeline = sl::Pipeline::load(argv[1]);
  std::vector<sl::Future> futures;
  for (int frame = 0; frame < 4; ++frame) {
    sl::Tensor image(sl::DType::kFloat32, {1, 3, 224, 224});
    std::ranges::fill(image.mutable_values<float>(), static_cast<float>(frame));
    futures.push_back(pipeline.submit({{"image", image}}));
  }

  for (const sl::Future& future : futures) {
    const sl::Outputs outputs = future.get();
    const auto scores = outputs["scores"].values<float>();
    std::cout << "class " << std::ranges::max_element(scores) - scores.begin() << '\n';
  }
  std::cerr << to_table(pipeline.statistics());
} catch (const sl::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
