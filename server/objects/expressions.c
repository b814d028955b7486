#include "server/objects/expressions.h"

#include "server/system/heap.h"

#include <sodium.h>
#include <utlist.h>

enum { IDLE_BYTES = 4 << 20 };

_Static_assert(sizeof((struct expressions *)0)->secret == crypto_shorthash_KEYBYTES, "it is the hash's key");

void expressions_open(struct expressions *all) { randombytes_buf(all->secret, sizeof all->secret); }

static unsigned hash_of(const struct expressions *all, const void *steps, size_t size_bytes) {
  union {
    unsigned char bytes[crypto_shorthash_BYTES];
    unsigned word;
  } hash;
  crypto_shorthash(hash.bytes, steps, size_bytes, all->secret);
  return hash.word;
}

static void destroy(struct known_expression *known) {
  free(known->checked);
  free(known);
}

/* It starts as an idle one. */
static gpuprim_status learn(struct expressions *all, const void *steps, size_t size_bytes,
                            struct known_expression **result, struct error *error) {
  struct known_expression *known = calloc(1, sizeof *known + size_bytes);
  TRY(check_memory(known, error));
  memcpy(known->steps, steps, size_bytes);
  all->checks++;
  gpuprim_status status = expression_make(known->steps, size_bytes / sizeof(gpuprim_step), &known->checked, error);
  if (!status) {
    const unsigned hash = hash_of(all, known->steps, size_bytes);
    HASH_ADD_KEYPTR_BYHASHVALUE(hh, all->table, known->steps, size_bytes, hash, known);
    status = check_memory(known->hh.tbl, error);
  }
  if (status) {
    destroy(known);
    return status;
  }
  crypto_generichash(known->digest, DIGEST_BYTES, (const unsigned char *)known->steps, size_bytes, NULL, 0);
  // NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): expression_make has set it
  memcpy(&known->checked->hash, known->digest, sizeof known->checked->hash);
  known->all = all;
  known->size_bytes = sizeof *known + size_bytes + expression_bytes(known->checked);
  all->idle_bytes += known->size_bytes;
  DL_APPEND(all->idle, known);
  *result = known;
  return GPUPRIM_OK;
}

static gpuprim_status look_up(struct expressions *all, const void *steps, size_t size_bytes,
                              struct known_expression **result, struct error *error) {
  if (size_bytes % sizeof(gpuprim_step))
    return FAIL(error, GPUPRIM_INVALID, "the steps have %zu bytes, but each must have %zu", size_bytes,
                sizeof(gpuprim_step));
  if (size_bytes > GPUPRIM_MAX_STEPS * sizeof(gpuprim_step))
    return FAIL(error, GPUPRIM_LIMIT, "there are %zu steps, and the limit is %d", size_bytes / sizeof(gpuprim_step),
                GPUPRIM_MAX_STEPS);
  const unsigned hash = hash_of(all, steps, size_bytes);
  struct known_expression *known;
  HASH_FIND_BYHASHVALUE(hh, all->table, steps, size_bytes, hash, known);
  *result = known;
  return known ? GPUPRIM_OK : learn(all, steps, size_bytes, result, error);
}

static struct known_expression **latest_of(struct expressions *all, size_t size_bytes) {
  return &all->latest[size_bytes / sizeof(gpuprim_step) % LATEST_EXPRESSIONS];
}

gpuprim_status expressions_find(struct expressions *all, const void *steps, size_t size_bytes,
                                struct known_expression **result, struct error *error) {
  struct known_expression *known = *latest_of(all, size_bytes);
  if (!known || known->hh.keylen != size_bytes || memcmp(known->steps, steps, size_bytes) != 0)
    TRY(look_up(all, steps, size_bytes, &known, error));
  if (!known->references++) {
    DL_DELETE(all->idle, known);
    all->idle_bytes -= known->size_bytes;
  }
  *result = *latest_of(all, size_bytes) = known;
  return GPUPRIM_OK;
}

struct known_expression *expression_retain(struct known_expression *expression) {
  if (expression)
    expression->references++;
  return expression;
}

static void forget_oldest(struct expressions *all) {
  struct known_expression *oldest = all->idle;
  DL_DELETE(all->idle, oldest);
  HASH_DEL(all->table, oldest); // NOLINT(clang-analyzer-core.NullDereference): an idle one is in the table
  all->idle_bytes -= oldest->size_bytes;
  if (*latest_of(all, oldest->hh.keylen) == oldest)
    *latest_of(all, oldest->hh.keylen) = NULL;
  destroy(oldest);
}

void expression_release(struct known_expression *expression) {
  if (!expression || --expression->references)
    return;
  struct expressions *all = expression->all;
  DL_APPEND(all->idle, expression);
  all->idle_bytes += expression->size_bytes;
  while (all->idle && all->idle_bytes > IDLE_BYTES)
    forget_oldest(all);
}

void expressions_free(struct expressions *all) {
  while (all->idle)
    forget_oldest(all);
}
