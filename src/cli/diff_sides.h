#pragma once

#include <sanderling/diff.h>

#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/model_arguments.h"
#include "cli/preprocess_arguments.h"

namespace sanderling::cli {

/// One side of a diff, once it is loaded.
struct Side {
  char letter = 'A';
  DiffSubject subject;
  std::string signature_key = {};

  /// Both are null for recorded tensors.
  const Model* model() const { return std::get_if<Model>(&subject); }
  const Signature* signature() const {
    return model() ? &model()->signature(signature_key) : nullptr;
  }
};

/// The arguments that say what `diff` compares. Those that end in "-a" or "-b" are for one side.
class SideArguments {
 public:
  /// The two paths, then the command's `own` arguments, then the options of the models.
  std::vector<Argument> around(std::vector<Argument> own);

  const ModelArguments& shared() const { return shared_; }
  /// All that load() reads.
  std::vector<std::string> files() const;
  /// A, and B if it was given. Each model takes pixels if asked to, or if it was given a recipe.
  std::vector<Side> load(bool takes_pixels) const;

 private:
  struct Own {
    std::string path;
    std::string signature;
    std::string debug_symbols;
    std::string device;
    std::string precision;
    PreprocessArguments preprocess;
  };

  Side load_side(char letter, const Own& own, bool takes_pixels) const;

  ModelArguments shared_;
  std::string signature_;
  PreprocessArguments preprocess_;
  Own a_;
  Own b_;
};

}  // namespace sanderling::cli
