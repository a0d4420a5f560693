// See WalkParameters.
INPUT(kTableBinding, int, table);

ivec4 table_row(int at) { return ivec4(table[at], table[at + 1], table[at + 2], table[at + 3]); }

// The places of an element in three operands and the output.
ivec4 locate(int index) {
  ivec4 places = table_row(0);
  int at = 4;
  for (int axis = 1; axis < parameters.rank; ++axis, at += 5) {
    places += index % table[at] * table_row(at + 1);
    index /= table[at];
  }
  return places + index * table_row(at + 1);
}
