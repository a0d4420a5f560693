// Compares two models on random inputs, and says where they first part.
#include <sanderling/diff.h>

#include <iostream>

namespace sl = sanderling;

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::cerr << "usage: " << argv[0] << " MODEL_A MODEL_B\n";
    return 2;
  }
  const sl::Diff diff = sl::diff(sl::load(argv[1]), sl::load(argv[2]));
  std::cout << (diff.match ? "The outputs match.\n" : "The outputs differ.\n");
  if (diff.first_divergence) {
    std::cout << diff.first_divergence->b.name << ": " << diff.first_divergence->message << '\n';
  }
} catch (const sl::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
