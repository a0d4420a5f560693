// Prints the three most likely classes of a photograph.
#include <sanderling/classifier.h>

#include <iostream>

namespace sl = sanderling;

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: " << argv[0] << " MODEL IMAGE\n";
    return 2;
  }
  sl::Classifier classifier(argv[1], {.top = 3});
  for (const std::string& notice : classifier.recipe().notices) std::cerr << notice << '\n';
  for (const sl::Prediction& prediction : classifier.classify(argv[2])) {
    std::cout << prediction.score << ' ' << prediction.label << '\n';
  }
} catch (const sl::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
