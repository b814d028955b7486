/* Both questions are one: can a sum of terms, each a step taken from 0 to `most` times, land in an interval? The search
 * takes the largest step first, where few multiples leave a rest that the smaller ones can still reach. */
#include "server/check/overlap.h"

enum { MOST_TERMS = 2 * LAYOUT_RANK, MOST_TRIES = 2048 }; /* some 30 µs of the loop thread */

struct sum {
  unsigned count;
  struct term {
    uint64_t step, most;
    uint64_t reach, divisor; /* of this term and the smaller ones: their greatest sum, and what divides every sum */
  } terms[MOST_TERMS];       /* by rising step */
};

static void add_term(struct sum *sum, uint64_t step, uint64_t most) {
  if (!step || !most)
    return;
  unsigned place = sum->count++;
  for (; place && sum->terms[place - 1].step > step; place--)
    sum->terms[place] = sum->terms[place - 1];
  sum->terms[place] = (struct term){.step = step, .most = most};
}

static uint64_t common_divisor(uint64_t a, uint64_t b) { return b ? common_divisor(b, a % b) : a; }

/* A term that bridges the steps of the next one takes that one in, since together they reach every multiple. */
static void prepare(struct sum *sum) {
  unsigned kept = 0;
  for (const struct term *term = sum->terms; term < sum->terms + sum->count; term++) {
    struct term *last = kept ? &sum->terms[kept - 1] : NULL;
    if (last && term->step % last->step == 0 && term->step / last->step <= last->most + 1)
      last->most += term->step / last->step * term->most;
    else
      sum->terms[kept++] = *term;
  }
  sum->count = kept;
  uint64_t reach = 0, divisor = 0;
  for (struct term *term = sum->terms; term < sum->terms + kept; term++) {
    term->reach = reach += term->step * term->most;
    term->divisor = divisor = common_divisor(term->step, divisor);
  }
}

/* For the first `count` terms, and the interval from `high` - `width` to `high`. */
static enum overlap search(const struct sum *sum, unsigned count, uint64_t high, uint64_t width, unsigned *tries) {
  if (high <= width)
    return OVERLAP_FOUND;
  if (!count)
    return OVERLAP_NONE;
  const struct term *term = &sum->terms[count - 1];
  const uint64_t low = high - width, rest = count > 1 ? term[-1].reach : 0;
  if (high % term->divisor > width)
    return OVERLAP_NONE;
  for (uint64_t times = low > rest ? (low - rest - 1) / term->step + 1 : 0;
       times <= term->most && times * term->step <= high; times++) {
    const enum overlap found =
        ++*tries > MOST_TRIES ? OVERLAP_UNDECIDED : search(sum, count - 1, high - times * term->step, width, tries);
    if (found)
      return found;
  }
  return OVERLAP_NONE;
}

/* First it tries each split into large steps and small ones, which may not get from the large ones' multiples to the
 * interval: so it is with different columns of whatever rows. */
static enum overlap decide(struct sum *sum, uint64_t high, uint64_t width, unsigned *tries) {
  prepare(sum);
  uint64_t divisor = 0;
  for (unsigned split = sum->count; split-- > 1;) {
    divisor = common_divisor(divisor, sum->terms[split].step);
    // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): add_term keeps no step of 0
    if (high % divisor > width + sum->terms[split - 1].reach)
      return OVERLAP_NONE;
  }
  return search(sum, sum->count, high, width, tries);
}

/* Two elements meet if some indices differ and their strides cancel. Of those indices let `first` have the largest
 * stride. It goes up by at least 1, and the ones with smaller strides go either way, by up to their extents. */
enum overlap overlap_within(const struct layout *layout) {
  struct sum axes = {0};
  for (uint32_t i = 0; i < layout->rank; i++) {
    if (!layout->strides[i] && layout->shape[i] > 1)
      return OVERLAP_FOUND;
    add_term(&axes, stride_size(layout->strides[i]), layout->shape[i] - 1);
  }
  uint64_t reach = 0;
  unsigned tries = 0;
  for (const struct term *first = axes.terms; first < axes.terms + axes.count; first++) {
    if (first->step <= reach) {
      struct sum sum = {0};
      for (const struct term *term = axes.terms; term <= first; term++)
        add_term(&sum, term->step, term == first ? term->most - 1 : 2 * term->most);
      const enum overlap found = decide(&sum, reach - first->step, 0, &tries);
      if (found)
        return found;
    }
    reach += first->step * first->most;
  }
  return OVERLAP_NONE;
}

static void add_operand(struct sum *sum, const struct operand *operand) {
  const struct layout *layout = operand->layout;
  const uint64_t size = gpuprim_type_size(operand->type);
  if (!layout)
    add_term(sum, size, operand->count - 1);
  for (uint32_t i = 0; layout && i < layout->rank; i++)
    add_term(sum, stride_size(layout->strides[i]) * size, layout->shape[i] - 1);
}

/* One walks up from its lowest byte and the other down from its highest. The last bytes are those within elements. */
enum overlap overlap_between(const struct operand *one, const struct operand *other, uint64_t distance_bytes,
                             unsigned *spent) {
  struct sum sum = {0};
  unsigned tries = 0;
  add_operand(&sum, one);
  add_operand(&sum, other);
  const enum overlap found =
      decide(&sum, distance_bytes, gpuprim_type_size(one->type) + gpuprim_type_size(other->type) - 2, &tries);
  *spent += tries;
  return found;
}
