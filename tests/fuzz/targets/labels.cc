// Label files and, if there is a second part, the truth files that refer to them.
#include <sanderling/classifier.h>

#include "support/harness.h"

namespace sanderling::fuzz {
namespace {

void run(const Parts& parts) {
  static const Model model = load(scratch("classifier.onnx"), {.threads = 1});
  Classifier classifier(model, {.labels_file = write_scratch("labels.txt", parts[0])});
  if (parts[1].empty()) return;
  classifier.classify_files({scratch("images")}, {.truth = write_scratch("truth.txt", parts[1])});
}

}  // namespace

const Target kTarget = {{Syntax::kAny, Syntax::kAny}, run};

}  // namespace sanderling::fuzz
