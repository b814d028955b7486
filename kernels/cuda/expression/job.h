/* What the host passes to an evaluator. NVRTC reads this too, and has no <stdint.h>. */
#ifndef GPUPRIM_KERNELS_CUDA_EXPRESSION_JOB_H
#define GPUPRIM_KERNELS_CUDA_EXPRESSION_JOB_H

enum { RUN = 4 }; /* elements that a thread moves at once, where they lie together */

/* What a kernel can run of an expression. Each part reads its inputs afresh, and all of them before it stores. */
enum expression_part {
  /* PART_ROUND + r gives the sources of the reductions or the scan whose `round` is r + 1, and takes the results that
   * those need. The elements are stored in round 0 of the form `reduce`, and otherwise in round `expression->rounds`.
   * A keep and a count are in round 0, and selects in round 1. */
  PART_ROUND,
  PART_LINES = PART_ROUND + 4, /* takes results, and makes the line stores */
  PART_WHOLE,                  /* everything, once: each source is given, and replaced by its result */
  PARTS,
};

/* How the elements of an operand's runs lie. Unless that is unknown, no run passes the end of an axis. */
enum spacing {
  SPACING_UNKNOWN,
  SPACING_APART,
  SPACING_SAME,    /* all in one place */
  SPACING_NEXT,    /* as neighbours would, but for the tile's step */
  SPACING_ALIGNED, /* and the first at a multiple of the run's size, or of 16 bytes */
};

enum { SPACING_BITS = 4, SPACED_OPERANDS = 64 / SPACING_BITS };

/* The quotient of an index below 2^63 is (its high product with `magic`, plus itself) >> shift. */
struct divisor {
  unsigned long long extent, magic, shift;
};

/* Words of eight bytes follow it:
 * - a divisor for each axis: first those that number the lines, then those along a line, each from the innermost;
 * - for each operand, its address, and its stride in bytes along each of those axes;
 * - the scalars, or for the interpreter its constants, each spread over 16 aligned bytes, and its code. */
struct job_head {
  unsigned long long lines, line_length;
  /* With a length, clamped to `full_length`, one of those two is `length_unit` times that. */
  const void *length;
  unsigned long long full_length, length_unit;
  unsigned char length_type, length_cuts_lines;
  unsigned char kept, rank; /* both groups have at least one axis */

  /* The interpreter's. Places are in words, after the head. */
  unsigned short copied;      /* to shared memory, an even number: all, or if they are outside, all but the code */
  unsigned short pitch_bytes; /* of each thread's planes in shared memory */
  unsigned own_bytes;         /* the kernel's, before those */
  unsigned constants, starts[PARTS];
  const unsigned long long *outside; /* the words in device memory, if they are too many for a parameter */
  char *spilled;                     /* the planes that shared memory has no room for */
};

enum { DIVISOR_WORDS = 3, INSIDE_WORDS = 128 };

struct __attribute__((aligned(16))) interpreter_job {
  struct job_head head;
  unsigned long long words[INSIDE_WORDS];
};

#endif
