#include "server/objects/quota.h"

#include "proto/spin.h"
#include "server/objects/user.h"

#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

enum {
  SPARED_PART = 16,    /* of what the others leave */
  OVERDRAFT_PART = 64, /* of the heap */
  QUEUE_STEP_BYTES = 1 << 20,
  WORKING_DESCRIPTORS = 768, /* for compilers, idle and hot programs, and monitors in seats */
  DEFAULT_MAPPINGS = 65530,
};

#define QUOTA_ROW(NAME, name, ...) {#name, __VA_ARGS__},
const struct quota_row quota_rows[QUOTA_COUNT] = {QUOTAS(QUOTA_ROW)};

static uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }
static uint64_t less(uint64_t a, uint64_t b) { return a - least(a, b); }

static uint64_t count_open_descriptors(void) {
  glob_t found = {0};
  glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &found);
  const size_t count = found.gl_pathc;
  globfree(&found);
  return count;
}

static uint64_t read_most_mappings(void) {
  char text[32];
  FILE *file = fopen("/proc/sys/vm/max_map_count", "re");
  const bool got = file && fgets(text, sizeof text, file);
  if (file)
    fclose(file);
  return got ? strtoull(text, NULL, 10) : DEFAULT_MAPPINGS;
}

void quotas_start(struct quotas *quotas) {
  quotas->own_descriptors = less(count_open_descriptors(), quotas->used[QUOTA_DESCRIPTORS]);
  quotas->most_mappings = read_most_mappings();
  quotas_count_descriptors(quotas);
}

void quotas_limit(struct quotas *quotas, const struct user_limits *each, uint64_t device_bytes, uint64_t host_bytes,
                  uint64_t heap_bytes) {
  const uint64_t most[QUOTA_COUNT] = {[QUOTA_DEVICE_BYTES] = each->device_bytes,
                                      [QUOTA_HOST_BYTES] = each->host_bytes,
                                      /* The kernel counts those in flight for all daemons of one user id together. */
                                      [QUOTA_DESCRIPTORS] =
                                          32768 + CONNECTION_DESCRIPTORS * (uint64_t)each->connections,
                                      [QUOTA_CONNECTIONS] = each->connections,
                                      [QUOTA_OBJECTS] = each->objects,
                                      [QUOTA_HOST_BUFFERS] = 16384,
                                      [QUOTA_KERNELS] = 16384,
                                      [QUOTA_PROGRAMS] = 1024,
                                      [QUOTA_NAMES] = 16384, /* a listing walks them all */
                                      [QUOTA_COMPILES] = each->compiles,
                                      [QUOTA_QUEUED_REQUESTS] = each->requests,
                                      [QUOTA_QUEUED_BYTES] = 256 << 20};
  memcpy(quotas->each, most, sizeof most);
  quotas->total[QUOTA_DEVICE_BYTES] = device_bytes;
  quotas->total[QUOTA_HOST_BYTES] = host_bytes;
  quotas->total[QUOTA_HEAP_BYTES] = heap_bytes;
}

/* Most of a user's descriptors stand for a mapping too, and malloc fails when those run out. */
void quotas_count_descriptors(struct quotas *quotas) {
  struct rlimit files;
  getrlimit(RLIMIT_NOFILE, &files);
  const uint64_t left = less(files.rlim_cur, quotas->own_descriptors + 1) + 1;
  quotas->total[QUOTA_DESCRIPTORS] = least(left - least(left / 2, WORKING_DESCRIPTORS), quotas->most_mappings / 4 * 3);
}

void quota_charge(struct user *user, enum quota quota, uint64_t amount) {
  user->used[quota] += amount;
  user->all->quotas.used[quota] += amount;
}

void quota_refund(struct user *user, enum quota quota, uint64_t amount) {
  user->used[quota] -= amount;
  user->all->quotas.used[quota] -= amount;
  if (quota == QUOTA_HEAP_BYTES)
    user->overdraft_bytes = less(user->overdraft_bytes, amount);
}

static void end_minute(struct user *user, uint64_t now) {
  if (now - user->minute_ns >= 60 * NS_PER_SECOND)
    quota_refund(user, QUOTA_COMPILES, user->compiles);
}

void quotas_settle(struct users *users) {
  const uint64_t now = now_ns();
  for (struct user *user = users->table; user; user = user->hh.next) {
    const uint64_t unused_bytes = less(user->queue_credit_bytes, user_queue_bytes(user));
    quota_refund(user, QUOTA_HEAP_BYTES, unused_bytes);
    user->queue_credit_bytes -= unused_bytes;
    end_minute(user, now);
  }
}

struct allowance quota_allowance(const struct user *user, enum quota quota) {
  const struct quotas *quotas = &user->all->quotas;
  const uint64_t each = quotas->each[quota];
  if (!quotas->total[quota])
    return (struct allowance){each, BY_USER_LIMIT};
  const uint64_t left = less(quotas->total[quota], quotas->used[quota] - user->used[quota]);
  const bool is_set = each && quota_rows[quota].user_option; /* which takes the share's place */
  const struct allowance part = user->owns_daemon || is_set
                                    ? (struct allowance){left, BY_TOTAL}
                                    : (struct allowance){left - (left + SPARED_PART - 1) / SPARED_PART, BY_SHARE};
  return each && each <= part.most ? (struct allowance){each, BY_USER_LIMIT} : part;
}

const char *quota_option(enum quota quota, struct allowance allowance) {
  return allowance.bound == BY_USER_LIMIT ? quota_rows[quota].user_option : quota_rows[quota].total_option;
}

static bool fits(const struct user *user, enum quota quota, uint64_t more) {
  const uint64_t most = quota_allowance(user, quota).most;
  return more <= most && user->used[quota] <= most - more;
}

static bool fits_once_settled(const struct user *user, enum quota quota, uint64_t more) {
  if (fits(user, quota, more))
    return true;
  quotas_settle(user->all);
  return fits(user, quota, more);
}

static gpuprim_status refuse(const struct user *user, enum quota quota, uint64_t more, struct error *error) {
  const struct allowance allowance = quota_allowance(user, quota);
  const char *option = quota_option(quota, allowance);
  const bool is_memory = quota == QUOTA_DEVICE_BYTES || quota == QUOTA_HOST_BYTES;
  char wanted[64] = "", cause[160] = "";
  if (is_memory)
    snprintf(wanted, sizeof wanted,
             "no %s memory for %" PRIu64 " bytes: ", quota == QUOTA_HOST_BYTES ? "host" : "device", more);
  if (allowance.bound != BY_USER_LIMIT)
    snprintf(cause, sizeof cause, ", %s other users leave of the daemon's limit of %" PRIu64 " (%s)",
             allowance.bound == BY_SHARE ? "its share of what" : "all that", user->all->quotas.total[quota], option);
  else if (option)
    snprintf(cause, sizeof cause, " (%s)", option);
  return FAIL(error, is_memory ? GPUPRIM_OUT_OF_MEMORY : GPUPRIM_LIMIT,
              "%suser %u may have %" PRIu64 " %s%s, and has %" PRIu64, wanted, user->id, allowance.most,
              quota_rows[quota].what, cause, user->used[quota]);
}

/* The daemon's own user may have descriptors until the system refuses one, and then its new clients wait. */
gpuprim_status quota_check(struct user *user, enum quota quota, uint64_t more, struct error *error) {
  if (quota == QUOTA_COMPILES)
    end_minute(user, now_ns());
  if ((quota == QUOTA_DESCRIPTORS && user->owns_daemon) || fits_once_settled(user, quota, more))
    return GPUPRIM_OK;
  return refuse(user, quota, more, error);
}

gpuprim_status quota_check_objects(struct user *user, struct error *error) {
  TRY(quota_check(user, QUOTA_OBJECTS, 0, error));
  return quota_check(user, QUOTA_HEAP_BYTES, 0, error);
}

/* It is counted apart, since a share also shrinks when others take theirs. */
void quota_overdraw(struct user *user, uint64_t size_bytes) {
  user->overdraft_bytes =
      fits_once_settled(user, QUOTA_HEAP_BYTES, size_bytes) ? 0 : user->overdraft_bytes + size_bytes;
  quota_charge(user, QUOTA_HEAP_BYTES, size_bytes);
}

gpuprim_status quota_check_overdraft(const struct user *user, struct error *error) {
  if (user->overdraft_bytes <= user->all->quotas.total[QUOTA_HEAP_BYTES] / OVERDRAFT_PART ||
      fits(user, QUOTA_HEAP_BYTES, 0))
    return GPUPRIM_OK;
  return refuse(user, QUOTA_HEAP_BYTES, 0, error);
}

/* Queues take at most half of the room that is left, so that a deep one causes no refusals. */
bool quota_extend_queue(struct user *user) {
  const uint64_t wanted_bytes = user_queue_bytes(user) + QUEUE_STEP_BYTES;
  if (!fits_once_settled(user, QUOTA_HEAP_BYTES, 2 * wanted_bytes - user->queue_credit_bytes))
    return false;
  quota_charge(user, QUOTA_HEAP_BYTES, wanted_bytes - user->queue_credit_bytes);
  user->queue_credit_bytes = wanted_bytes;
  return true;
}
