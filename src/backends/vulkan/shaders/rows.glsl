// Several threads, the lanes, share each row. See RowParameters. They meet in shared memory and use
// no subgroup operation, so the order of a sum is the same for any subgroup size.
#include "binary.glsl"

layout(constant_id = 1) const int kLanes = 1;  // A power of two.
// Neighbouring threads should read neighbouring elements: of one row if it is dense, else of several.
layout(constant_id = 2) const bool kRowsAreDense = true;

OUTPUT(float, y);
INPUT(1, float, x);

shared float shares[gl_WorkGroupSize.x];

#define ROWS_IN_GROUP (THREADS / kLanes)
int lane_index() { return kRowsAreDense ? local_index() % kLanes : local_index() / ROWS_IN_GROUP; }
int row_index() {
  int row = kRowsAreDense ? local_index() / kLanes : local_index() % ROWS_IN_GROUP;
  return group_index() * ROWS_IN_GROUP + row;
}

// A thread past the last row gets an empty one, since it must still reach each barrier.
int row_extent() { return row_index() < parameters.rows ? parameters.extent : 0; }

// Gives every lane the function of all its row's values.
float combine_lanes(int function, float value) {
  if (kLanes == 1) return value;
  int step = kRowsAreDense ? 1 : ROWS_IN_GROUP;
  shares[local_index()] = value;
  barrier();
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    if (lane_index() < distance) {
      value = apply_binary(function, value, shares[local_index() + distance * step]);
      shares[local_index()] = value;
    }
    barrier();
  }
  value = shares[local_index() - lane_index() * step];
  barrier();
  return value;
}
