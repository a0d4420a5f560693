#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "graph/op.h"

namespace sanderling::ops {

/// The last stage of a single-shot detector, as Caffe has it: moves prior boxes by predicted
/// offsets, and suppresses those of a class that overlap a better one.
///
/// Operands, all float32: offsets [batch, priors * (1 or classes) * 4]; scores [batch, priors *
/// classes]; priors [1 or batch, 1 or 2, priors * 4], as left, top, right and bottom, with their
/// variances in the second row.
///
/// Gives [1, 1, rows, 7]: the image, class, score and corners of each box, by image, then by class,
/// then from the best score down. A row whose image is -1 follows the last, and zeros follow that.
struct Detect {
  static constexpr std::string_view kName = "detect";
  /// The offsets move the centre and scale the size. Otherwise they move the corners.
  bool offsets_centers = false;
  bool shares_boxes = true;  ///< Among the classes.
  bool has_variances = true;
  /// Each prior then has a fifth number before its corners, and is divided by the image's size.
  bool priors_are_in_pixels = false;
  std::array<float, 2> image_size = {1, 1};  ///< Width, then height.
  /// To [0, 1], before or after suppression.
  bool clips_before = false;
  bool clips_after = false;
  std::int64_t background = 0;  ///< A class that is left out.
  /// As in MXNet, a prior stands only for its best class but 0, and classes are counted from 1.
  bool best_class_only = false;
  float least_score = 0;
  float greatest_overlap = 0;
  /// For each class, and for each image. A negative count is no limit.
  std::int64_t most_candidates = -1;
  std::int64_t most_kept = -1;

  void infer(InferContext& context) const;
  void reference(EvalContext& context) const;
};

}  // namespace sanderling::ops
