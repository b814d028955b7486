/* Lists the indices of the negative elements, in order: launch flag_negatives, scan `rank` in place, and launch
 * list_negatives. The last rank is the length of the list. */
#include <gpuprim/kernel.h>

kernel void flag_negatives(int n, const float x[n], int rank[n]) {
  forall (int i = 0; i < n; i++)
    rank[i] = x[i] < 0;
}

kernel void list_negatives(int n, const float x[n], const int rank[n], int list[n]) {
  forall (int i = 0; i < n; i++) {
    const int place = rank[i] - 1;
    if (x[i] < 0)
      list[place] = i;
  }
}
