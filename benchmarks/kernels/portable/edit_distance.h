// The Levenshtein distance from each word to a query, with a row of the table in a local array.
#include "portable.h"

#define LONGEST 16

KERNEL edit_distance(GLOBAL const char *words, GLOBAL const int *lengths, GLOBAL const char *query,
                     GLOBAL int *out, int n, int length) {
  int w = GLOBAL_X;
  if (w >= n) return;
  int row[LONGEST + 1];
  for (int j = 0; j <= length; j++) row[j] = j;
  for (int i = 0; i < lengths[w]; i++) {
    char letter = words[w * LONGEST + i];
    int diagonal = row[0];
    row[0] = i + 1;
    for (int j = 1; j <= length; j++) {
      int above = row[j];
      row[j] = min(min(above, row[j - 1]) + 1, diagonal + (letter != query[j - 1]));
      diagonal = above;
    }
  }
  out[w] = row[length];
}
