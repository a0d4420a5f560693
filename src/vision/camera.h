/// The pixel formats of cameras and other libraries.
#pragma once

#include <sanderling/image.h>

#include "vision/deadline.h"

namespace sanderling::vision {

/// Throws unless the view has pixels, its memory holds them all, and its crop lies inside them.
void check_view(const ImageView& image);

/// Whether its memory is already that of an Image.
bool is_plain_rgb(const ImageView& image);

/// `to_rgb`, for a call that can be stopped.
Image convert_to_rgb(const ImageView& image, const Deadline& deadline);

}  // namespace sanderling::vision
