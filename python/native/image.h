#pragma once

#include <sanderling/image.h>

#include <list>

#include "convert.h"

namespace sanderling::python {

/// An ImageView of _image.py, read in place.
class BorrowedImage {
 public:
  explicit BorrowedImage(nb::handle image);

  const ImageView& view() const { return view_; }

 private:
  std::span<const std::uint8_t> borrow(nb::handle image, const char* name);

  std::list<BorrowedBytes> planes_;
  ImageView view_;
};

}  // namespace sanderling::python
