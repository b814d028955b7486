/* Checked expressions, known by their steps, so that those which come again are not checked again. Steps hold none of
 * a client's data, so all users share them. One that a request holds counts towards that request's queue, and the
 * others are bounded here. */
#ifndef GPUPRIM_SERVER_OBJECTS_EXPRESSIONS_H
#define GPUPRIM_SERVER_OBJECTS_EXPRESSIONS_H

#include "kernels/expression/expression.h"
#include "server/objects/programs.h"

struct known_expression {
  unsigned references;
  struct expressions *all;
  struct expression *checked;
  uint64_t size_bytes;
  unsigned char digest[DIGEST_BYTES]; /* of its steps */
  struct known_expression *prev, *next;
  UT_hash_handle hh;
  gpuprim_step steps[];
};

enum { LATEST_EXPRESSIONS = 32 };

struct expressions {
  struct known_expression *table;
  struct known_expression *latest[LATEST_EXPRESSIONS]; /* by the number of their steps, which saves the hash */
  struct known_expression *idle;                       /* those that nothing holds, the longest unused first */
  uint64_t idle_bytes;
  uint64_t checks;
  unsigned char secret[16]; /* of the table's hash, so that no client can make its steps collide */
};

void expressions_open(struct expressions *all);

/* Takes a reference. `steps` may be any bytes, and may even change meanwhile. */
gpuprim_status expressions_find(struct expressions *all, const void *steps, size_t size_bytes,
                                struct known_expression **result, struct error *error);

/* Both take NULL too. */
struct known_expression *expression_retain(struct known_expression *expression);
void expression_release(struct known_expression *expression);

/* Once no request or job is left. */
void expressions_free(struct expressions *all);

#endif
