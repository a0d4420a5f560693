// Runs the demo's model on a blank image, and prints the class with the highest score.
#include <sanderling/model.h>

#include <algorithm>
#include <iostream>
#include <vector>

namespace sl = sanderling;

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: " << argv[0] << " resnet18.onnx\n";
    return 2;
  }
  const sl::Model model = sl::load(argv[1], {.threads = 2});
  for (const sl::TensorInfo& input : model.signature().inputs) {
    std::cout << "input " << input.name << ": " << to_string(input.dtype) << '\n';
  }

  const std::vector<float> image(3UL * 224 * 224);
  sl::Session session = model.session();
  const sl::Outputs outputs = session.run({{"image", sl::TensorView(image, {1, 3, 224, 224})}});

  const auto scores = outputs["scores"].values<float>();
  std::cout << "class " << std::ranges::max_element(scores) - scores.begin() << '\n';
} catch (const sl::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
