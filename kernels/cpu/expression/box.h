/* Copies of elements that lie in two dimensions. */
#ifndef GPUPRIM_KERNELS_CPU_EXPRESSION_BOX_H
#define GPUPRIM_KERNELS_CPU_EXPRESSION_BOX_H

#include <stddef.h>
#include <stdint.h>

/* The strides are in elements. A source's may be 0. */
struct box {
  const void *first;
  int64_t down, along;
};

/* The boxes do not overlap, and their elements of `size` bytes are aligned. */
void box_copy(struct box from, struct box to, size_t height, size_t width, size_t size);

static inline void repeat_element(const void *element, void *to, size_t count, size_t size) {
  box_copy((struct box){element, 0, 0}, (struct box){to, 0, 1}, 1, count, size);
}

/* From rows of `width` elements, to rows of `height`. */
static inline void transpose(const void *from, void *to, size_t height, size_t width, size_t size) {
  box_copy((struct box){from, (int64_t)width, 1}, (struct box){to, 1, (int64_t)height}, height, width, size);
}

#endif
