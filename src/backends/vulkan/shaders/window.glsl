// A window that slides over NHWC images. See WindowParameters.
#define window parameters.window

// The first row of an output pixel's image, and the row and column under the window's first tap.
ivec3 window_corner(int pixel) {
  int line = pixel / window.output_width;
  return ivec3(line / window.output_height * window.input_height,
               line % window.output_height * window.stride_y - window.top,
               pixel % window.output_width * window.stride_x - window.left);
}

ivec2 tap_position(ivec3 corner, ivec2 tap) {
  return corner.yz + tap * ivec2(window.dilation_y, window.dilation_x);
}

// Where the pixel under a tap begins, or -1 in the padding.
int tap_place(ivec3 corner, ivec2 tap) {
  ivec2 at = tap_position(corner, tap);
  if (uint(at.x) >= uint(window.input_height) || uint(at.y) >= uint(window.input_width)) return -1;
  return ((corner.x + at.x) * window.input_width + at.y) * window.input_channels;
}
