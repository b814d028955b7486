/* What a launch's determinism and policy ask of a program. */
#include "kernels/lang/tree.h"

#include <inttypes.h>

/* A team of this many lets several share a multiprocessor, so that one works while another waits at a barrier. */
enum { PREFERRED_TEAM_THREADS = 256 };

static gpuprim_status check_determinism(const struct lang_kernel *kernel, gpuprim_determinism determinism,
                                        struct error *error) {
  if (determinism < GPUPRIM_RUN_TO_RUN || !kernel->unordered)
    return GPUPRIM_OK;
  const bool reduces = kernel->unordered->combiner.reduces, fetches = kernel->unordered->type;
  char cause[200];
  snprintf(cause, sizeof cause, "%s take effect in any order, so they cannot meet %s; %s, or ask for not_guaranteed",
           reduces   ? "the sums of teams that pick one element"
           : fetches ? "swaps, and atomics whose value is used,"
                     : "float atomics",
           gpuprim_determinism_name(determinism),
           reduces   ? "give each team its own"
           : fetches ? "use a scan"
                     : "write a reduction");
  lang_point_at(kernel, kernel->unordered->offset, GPUPRIM_UNSUPPORTED, cause, error);
  return GPUPRIM_UNSUPPORTED;
}

static gpuprim_status check_policy(const struct lang_kernel *kernel, const struct lang_policy *policy,
                                   struct error *error) {
  const uint64_t x = policy->team_size[0], y = policy->team_size[1], z = policy->team_size[2];
  if (x > MAX_TEAM_THREADS || y > MAX_TEAM_THREADS || z > MAX_TEAM_DEPTH || x * y * z > MAX_TEAM_THREADS)
    return FAIL(error, GPUPRIM_LIMIT,
                "a team of %" PRIu64 " x %" PRIu64 " x %" PRIu64
                " is too large: it has at most %d threads, and %d along z",
                x, y, z, MAX_TEAM_THREADS, MAX_TEAM_DEPTH);
  if (kernel->is_solver && kernel->has_teams && x * y * z > LANG_BLOCK_THREADS)
    return FAIL(error, GPUPRIM_LIMIT,
                "a team of %" PRIu64
                " threads is too large: with a loop round a nest, a kernel's teams have at most %d",
                x * y * z, LANG_BLOCK_THREADS);
  if (policy->threads == GPUPRIM_CACHED && !(policy->cache_thread_idx && policy->cache_block_dim))
    return FAIL(error, GPUPRIM_INVALID,
                "the policy 'cached' reads threadIdx and blockDim from the launch context, which does not cache %s",
                policy->cache_thread_idx  ? "blockDim"
                : policy->cache_block_dim ? "threadIdx"
                                          : "either");
  return GPUPRIM_OK;
}

gpuprim_status lang_variant(const struct lang_kernel *kernel, gpuprim_determinism determinism,
                            const struct lang_policy *policy, uint64_t *variant, struct error *error) {
  TRY(check_determinism(kernel, determinism, error));
  if (policy)
    TRY(check_policy(kernel, policy, error));
  union variant made = {0};
  made.portable = determinism == GPUPRIM_GPU_TO_GPU;
  if (policy && kernel->has_teams) {
    made.x = policy->team_size[0] & 0xfff;
    made.y = policy->team_size[1] & 0xfff;
    made.z = policy->team_size[2] & 0xfff;
    made.policy = policy->threads == GPUPRIM_DIRECT ? GPUPRIM_DIRECT : GPUPRIM_AUTO_POLICY;
  }
  /* A solver's blocks do not have the shape of its teams, so there is no launch context to read. */
  if (policy && kernel->has_teams && !kernel->is_solver) {
    made.policy = policy->threads & 3;
    made.cache_thread_idx = policy->cache_thread_idx;
    made.cache_block_dim = policy->cache_block_dim;
    made.cache_block_idx = policy->cache_block_idx;
    made.cache_grid_dim = policy->cache_grid_dim;
  }
  *variant = made.bits;
  return GPUPRIM_OK;
}

bool lang_contracts(uint64_t variant) { return !(union variant){variant}.portable; }

bool lang_has_lengths(uint64_t variant) { return (union variant){variant}.has_lengths; }

bool lang_merges(const struct lang_kernel *kernel, uint64_t variant) {
  return !kernel->is_solver && !kernel->has_teams && !kernel->has_queue && !lang_has_lengths(variant);
}

static uint32_t larger(uint32_t a, uint32_t b) { return a > b ? a : b; }
static uint32_t rounds_of(uint32_t trips, uint32_t width) { return (trips + width - 1) / width; }

/* For the outermost dimension, when `size` holds the others. Only `direct` lets a shallow nest widen the team. */
static uint32_t fit_outermost(const struct phase *phase, const uint32_t size[3], bool direct) {
  uint32_t wanted = 1, across = 1;
  bool open = false;
  for (uint32_t i = phase->depth; i-- > 0;) {
    across *= i + 1 < phase->depth ? size[i] : 1;
    if (direct || i + 1 == phase->depth)
      wanted = larger(wanted, rounds_of(phase->spanning[i].trips, across));
    open |= phase->spanning[i].open;
  }
  return open ? larger(wanted, (direct ? MAX_TEAM_THREADS : PREFERRED_TEAM_THREADS) / across) : wanted;
}

struct team team_of(const struct lang_kernel *kernel, const struct phase *phase, union variant variant) {
  if (phase->region != REGION_TEAM)
    return phase->level_count ? (struct team){{LANG_BLOCK_THREADS, 1, 1}, LANG_BLOCK_THREADS}
                              : (struct team){{1, 1, 1}, 1};
  struct team team = {{variant.x, variant.y, variant.z}, (uint32_t)(variant.x * variant.y * variant.z)};
  if (team.threads)
    return team;
  team = (struct team){{1, 1, 1}, 1};
  const uint32_t most = kernel->is_solver                       ? LANG_BLOCK_THREADS
                        : variant.policy == GPUPRIM_AUTO_POLICY ? PREFERRED_TEAM_THREADS
                                                                : MAX_TEAM_THREADS;
  for (uint32_t i = 0; i < phase->depth; i++) {
    const struct demand *inner = &phase->inner[i];
    const uint32_t wanted = i + 1 == phase->depth ? fit_outermost(phase, team.size, variant.policy == GPUPRIM_DIRECT)
                                                  : larger(inner->trips, !inner->open ? 1
                                                                         : i          ? 4
                                                                                      : 32);
    const uint32_t room = i == 2 && most / team.threads > MAX_TEAM_DEPTH ? MAX_TEAM_DEPTH : most / team.threads;
    /* The fewest threads that take no more rounds than all would. */
    team.threads *= team.size[i] = rounds_of(wanted, rounds_of(wanted, room));
  }
  return team;
}

uint32_t team_width(const struct team *team, const struct counter *counter) {
  uint32_t width = team->size[counter->dimension];
  for (uint32_t i = counter->dimension + 1; counter->spans && i < 3; i++)
    width *= team->size[i];
  return width;
}
