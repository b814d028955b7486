/* Sweeps the f32 line on all cores, in runs of neighbours. With GPUPRIM_TEST_STRIDE=1 it takes every run, and so every
 * input, which is the long test.
 *
 * The C library's f64 functions screen the results, to a thousandth of an f32's last place. MPFR judges each that may
 * be the worst so far. */
#include "tests/kernels/arithmetic/maths/samples.h"
#include "tests/kernels/arithmetic/maths/subjects.h"

#include <criterion/criterion.h>
#include <float.h>
#include <math.h>
#include <mpfr.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { RUN = 32, BATCH = 64 * RUN, MOST_THREADS = 64 };

/* lgamma sets a global. */
static f64 screen_lgamma(f64 x) { return lgamma_r(x, &(int){0}); }
#define lgamma screen_lgamma
#define SCREEN_1(name) name,
#define SCREEN_2(name) NULL,
#define SCREEN(name, arguments, ...) SCREEN_##arguments(name)
static f64 (*const screens[])(f64) = {SUBJECTS(SCREEN)};

struct sweep {
  enum subject_id id;
  u64 stride;
  atomic_ullong next_batch;
};

struct share {
  struct sweep *sweep;
  pthread_t thread;
  double ulp;
  f32 x;
};

static void screen(struct share *share, f32 x, f32 got, f64 near) {
  if (f32_bits(got) == f32_bits((f32)near) ? share->ulp >= 0.5 : got != got && near != near)
    return;
  const f64 size = fabs(near) > FLT_MIN ? near : FLT_MIN;
  const f64 last_place = f64_from_bits(f64_bits(size) & f64_bits(INFINITY)) * FLT_EPSILON;
  if (got == near ? !signbit(got) == !signbit(near) : near != 0 && fabs(got - near) <= (share->ulp + 1e-4) * last_place)
    return;
  if (isinf(got) && got == (f32)near)
    return;
  const double ulp = error_ulp(share->sweep->id, true, x, 0, got);
  if (ulp > share->ulp)
    share->ulp = ulp, share->x = x;
}

/* Most runs are so short that the function is straight along them, which spares most calls of the library. */
static void screen_run(struct share *share, const f32 x[RUN], const f32 got[RUN]) {
  f64 (*const near)(f64) = screens[share->sweep->id];
  const f64 first = near(x[0]), middle = near(x[RUN / 2]), last = near(x[RUN - 1]);
  const bool flat = is_same_float(first, middle) && is_same_float(middle, last);
  const f64 step = (last - first) / (RUN - 1);
  const bool straight = fabs(first + step * RUN / 2 - middle) < 0x1p-36 * fmin(fabs(first), fabs(last));
  for (int i = 0; i < RUN; i++)
    screen(share, x[i], got[i], flat ? first : straight ? first + step * i : near(x[i]));
}

static void *work(void *argument) {
  struct share *const share = argument;
  struct sweep *const sweep = share->sweep;
  const int parity = subjects[sweep->id].parity;
  for (u64 first; (first = atomic_fetch_add(&sweep->next_batch, 1) * BATCH * sweep->stride) < 1U << 31;) {
    f32 x[2 * BATCH], got[2 * BATCH];
    for (size_t i = 0; i < BATCH; i++) {
      x[i] = f32_from_bits((u32)(first + i / RUN * RUN * sweep->stride + i % RUN));
      x[BATCH + i] = -x[i];
    }
    apply_to_f32(sweep->id, sizeof x / sizeof *x, x, x, got);
    for (size_t i = 0; i < (parity ? BATCH : 2 * BATCH); i += RUN)
      screen_run(share, x + i, got + i);
    for (size_t i = 0; parity && i < BATCH; i++)
      if (!is_same_float(got[BATCH + i], parity < 0 ? -got[i] : got[i]))
        share->ulp = INFINITY, share->x = x[BATCH + i];
  }
  mpfr_free_cache();
  return NULL;
}

static void sweep_subject(enum subject_id id) {
  const long cores = sysconf(_SC_NPROCESSORS_ONLN), count = cores < MOST_THREADS ? cores : MOST_THREADS;
  struct sweep sweep = {.id = id, .stride = setting("GPUPRIM_TEST_STRIDE", 4093)};
  cr_assert_gt(sweep.stride, 0);
  if (id == SUBJECT_tgamma || id == SUBJECT_lgamma) /* slow, and only the rounded results of f64 */
    sweep.stride *= 17;
  struct share shares[MOST_THREADS], worst = {0};
  for (long i = 0; i < count; i++) {
    shares[i] = (struct share){.sweep = &sweep};
    cr_assert_eq(pthread_create(&shares[i].thread, NULL, work, &shares[i]), 0);
  }
  for (long i = 0; i < count; i++) {
    pthread_join(shares[i].thread, NULL);
    worst = shares[i].ulp > worst.ulp ? shares[i] : worst;
  }
  cr_log_info("%s: %.3f ULP at %a", subjects[id].name, worst.ulp, worst.x);
  cr_expect(worst.ulp > 0 && worst.ulp <= subjects[id].most_ulp, "%s(%a) is off by %.3f ULP", subjects[id].name,
            worst.x, worst.ulp);
}

#define SWEEP_1(name)                                                                                                  \
  Test(every_f32, name##_is_within_its_bound) { sweep_subject(SUBJECT_##name); }
#define SWEEP_2(name)
#define SWEEP(name, arguments, ...) SWEEP_##arguments(name)
#undef lgamma
SUBJECTS(SWEEP)
