// Matrix product and convolution. A workgroup makes one tile of the output: it takes kTileDepth of
// both operands at a time into shared memory, and each thread keeps a quad of each of its rows in
// registers. The includer defines Quad, the type of that arithmetic, and packed_quad().
#include "product_result.glsl"
#include "window.glsl"

layout(constant_id = 2) const int kColumnThreads = 1;
layout(constant_id = 3) const int kRowThreads = 1;
layout(constant_id = 4) const int kRowsPerThread = 1;
layout(constant_id = 5) const bool kReadsWindows = false;
// The depth of a lies in whole, aligned quads.
layout(constant_id = 6) const bool kReadsQuads = false;
// b is [depth][columns], with its columns padded to quads, and its start and stride count quads.
layout(constant_id = 7) const bool kIsPacked = false;
layout(constant_id = 8) const bool kIsPart = false;

const int kThreads = kColumnThreads * kRowThreads;  // A multiple of kDepthQuads.
const int kTileRows = kRowThreads * kRowsPerThread;
const int kDepthQuads = kTileDepth / 4;
const int kLoadsOfA = (kTileRows * kDepthQuads + kThreads - 1) / kThreads;
const int kLoadsOfB = (kTileDepth + kRowThreads - 1) / kRowThreads;

INPUT(1, float, a);
INPUT(1, vec4, a_quads);
INPUT(2, float, b);

shared Quad a_tile[kTileRows * kDepthQuads];
shared Quad b_tile[kTileDepth * kColumnThreads];

// A place along the depth: a tap of the window and a channel, or just a column.
ivec3 split_depth(int k) {
  if (!kReadsWindows) return ivec3(0, 0, k);
  int channels = parameters.depth / (window.height * window.width);
  int tap = k / channels;
  return ivec3(tap / window.width, tap % window.width, k - tap * channels);
}

// `row` is a window's corner, or has the row's place in x. -1 stands for a zero.
int place_in_a(ivec3 row, ivec3 depth) {
  if (!kReadsWindows) return row.x + depth.z * parameters.a_column;
  int pixel = tap_place(row, depth.xy);
  return pixel < 0 ? -1 : pixel + depth.z;
}

// This thread's quad of the depth, from k on, of each row that it loads.
void load_a(int start, ivec3 rows[kLoadsOfA], int k, int end) {
  vec4 quads[kLoadsOfA];
  [[unroll]] for (int load = 0; load < kLoadsOfA; ++load) quads[load] = vec4(0);
  [[unroll]] for (int i = 0; i < (kReadsQuads ? 1 : 4); ++i) {
    if (k + i >= end) continue;
    ivec3 depth = split_depth(k + i);
    [[unroll]] for (int load = 0; load < kLoadsOfA; ++load) {
      int place = place_in_a(rows[load], depth);
      if (place >= 0 && kReadsQuads) quads[load] = a_quads[(start + place) / 4];
      if (place >= 0 && !kReadsQuads) quads[load][i] = a[start + place];
    }
  }
  [[unroll]] for (int load = 0; load < kLoadsOfA; ++load) {
    int slot = local_index() + load * kThreads;
    if (slot < kTileRows * kDepthQuads) a_tile[slot] = Quad(quads[load]);
  }
}

Quad quad_of_b(int start, int k, int column) {
  if (kIsPacked) return packed_quad(start + k * parameters.b_row + column / 4);
  ivec4 columns = min(column + ivec4(0, 1, 2, 3), parameters.columns - 1);
  ivec4 at = start + k * parameters.b_row + columns * parameters.b_column;
  return Quad(b[at.x], b[at.y], b[at.z], b[at.w]);
}

void load_b(int start, int first_k, int end, int column) {
  [[unroll]] for (int load = 0; load < kLoadsOfB; ++load) {
    int slot = local_index() + load * kThreads;
    if (slot >= kTileDepth * kColumnThreads) continue;
    int k = first_k + slot / kColumnThreads;
    b_tile[slot] = k < end && column < parameters.columns ? quad_of_b(start, k, column) : Quad(0);
  }
}

void multiply_tiles(ivec2 thread, inout vec4 sums[kRowsPerThread]) {
  Quad parts[kRowsPerThread];
  [[unroll]] for (int r = 0; r < kRowsPerThread; ++r) parts[r] = Quad(0);
  [[unroll]] for (int quad = 0; quad < kDepthQuads; ++quad) {
    int at = 4 * quad * kColumnThreads + thread.x;
    Quad b0 = b_tile[at];
    Quad b1 = b_tile[at + kColumnThreads];
    Quad b2 = b_tile[at + 2 * kColumnThreads];
    Quad b3 = b_tile[at + 3 * kColumnThreads];
    [[unroll]] for (int r = 0; r < kRowsPerThread; ++r) {
      Quad row = a_tile[(thread.y + r * kRowThreads) * kDepthQuads + quad];
      parts[r] = parts[r] + row.x * b0 + row.y * b1 + row.z * b2 + row.w * b3;
    }
  }
  [[unroll]] for (int r = 0; r < kRowsPerThread; ++r) sums[r] += vec4(parts[r]);
}

void store_quad(int part, int matrix, int row, int column, vec4 sums) {
  if (row >= parameters.rows) return;
  int line = (part * parameters.matrices + matrix) * parameters.rows + row;
  for (int i = 0; i < 4 && column + i < parameters.columns; ++i) {
    if (kIsPart) c[line * parameters.columns + column + i] = sums[i];
    if (!kIsPart) store_result(matrix, row, column + i, sums[i]);
  }
}

void main() {
  int column_tiles = divide_up(parameters.columns, 4 * kColumnThreads);
  int row_tiles = divide_up(parameters.rows, kTileRows);
  int layer = group_index() / (column_tiles * row_tiles);
  int matrix = layer % parameters.matrices;
  int part = layer / parameters.matrices;
  ivec2 thread = ivec2(local_index() % kColumnThreads, local_index() / kColumnThreads);
  int first_row = group_index() / column_tiles % row_tiles * kTileRows;
  int column = 4 * (group_index() % column_tiles * kColumnThreads + thread.x);

  // Rows past the end repeat the last, and are not stored.
  ivec3 rows[kLoadsOfA];
  [[unroll]] for (int load = 0; load < kLoadsOfA; ++load) {
    int row = min(first_row + (local_index() + load * kThreads) / kDepthQuads, parameters.rows - 1);
    rows[load] = kReadsWindows ? window_corner(row) : ivec3(row * parameters.a_row);
  }
  vec4 sums[kRowsPerThread];
  [[unroll]] for (int r = 0; r < kRowsPerThread; ++r) sums[r] = vec4(0);
  ivec4 start = starts[matrix];
  int end = min((part + 1) * parameters.part_depth, parameters.depth);
  for (int k = part * parameters.part_depth; k < end; k += kTileDepth) {
    load_a(start.x, rows, k + 4 * (local_index() % kDepthQuads), end);
    load_b(start.y, k, end, column);
    barrier();
    multiply_tiles(thread, sums);
    barrier();
  }
  [[unroll]] for (int r = 0; r < kRowsPerThread; ++r)
    store_quad(part, matrix, first_row + thread.y + r * kRowThreads, column, sums[r]);
}
