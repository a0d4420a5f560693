// Prints the slowest steps of the demo's model.
#include <sanderling/model.h>

#include <iostream>

namespace sl = sanderling;

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " resnet18.onnx\n";
    return 2;
  }
  sl::Session session = sl::load(argv[1]).session();
  const sl::Tensor image(sl::DType::kFloat32, {1, 3, 224, 224});
  session.prewarm();

  session.start_profiling();
  for (int run = 0; run < 5; ++run) session.run({{"image", image}});
  std::cout << to_table(session.profile(), /*rows=*/10);
} catch (const sl::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
