/* The distance of each vertex from the source, or -1, in a graph in compressed sparse rows. The vertices that a level
 * finds claim their places in the queue in any order, but the distances do not depend on that. */
#include <gpuprim/kernel.h>

kernel void breadth_first(int vertices, int edges, int source, const int start[vertices + 1], const int target[edges],
                          int distance[vertices], int queue[vertices], int reached[1]) {
  forall (int v = 0; v < vertices; v++)
    distance[v] = v == source ? 0 : -1;
  queue[0] = source;
  reached[0] = 1;
  int first = 0;
  for (int level = 1; first < reached[0]; level++) {
    const int end = reached[0];
    forall (int i = first; i < end; i++) {
      const int from = queue[i];
      for (int e = start[from]; e < start[from + 1]; e++)
        if (atomic_cas(distance[target[e]], -1, level) == -1)
          queue[atomic_add(reached[0], 1)] = target[e];
    }
    first = end;
  }
}
