/* Programs that requests cannot run without, known by their content and shared by all clients of a user. */
#ifndef GPUPRIM_SERVER_OBJECTS_PROGRAMS_H
#define GPUPRIM_SERVER_OBJECTS_PROGRAMS_H

#include "server/objects/account.h"
#include "server/objects/builder.h"
#include "server/objects/user.h"

enum {
  DIGEST_BYTES = 32,
  RECIPE_PARTS = 3, /* a recipe's kernel and its two functions */
};

/* A client's kernel, as the front end left it. It lives while a handle, a request or a compile does. */
struct kernel {
  unsigned references;
  struct user *user; /* who is charged for it */
  uint64_t size_bytes;
  struct lang_kernel *code;
  struct lang_memo *memo;                  /* of its last launch */
  struct lang_map *map;                    /* NULL unless it is elementwise */
  struct known_expression *map_expression; /* of its steps, once a launch has needed it */
  unsigned char digest[DIGEST_BYTES];      /* of its source and name. */
};

struct program_key {
  unsigned char digests[RECIPE_PARTS][DIGEST_BYTES]; /* zeros for those that it lacks */
  uint64_t variant;
  uint64_t owner; /* of the text, so that no user can tell by the time what another has compiled; or NO_OWNER */
};

struct program {
  struct program_key key;
  struct programs *all;
  unsigned references;
  struct user *user; /* who is charged for it while it is not idle */
  uint64_t size_bytes;
  bool compiling;
  _Atomic bool abandoned; /* no request holds it any more, so its compiler is being ended; its job reads this */
  void *loaded;
  struct error error; /* a program that failed is in no table, so the next request tries again */
  struct program *prev, *next;
  UT_hash_handle hh;
};

struct programs {
  struct builder *builder;
  unsigned compiling;
  struct program *table;
  struct program *idle; /* those that no request holds, the longest unused first */
  unsigned idle_count;
  uint64_t hits;
};

/* Takes over `code`, which was compiled from `source`, and frees it on a failure. */
gpuprim_status kernel_adopt(struct user *user, struct lang_kernel *code, const char *source, size_t source_bytes,
                            struct kernel **result, struct error *error);
struct kernel *kernel_retain(struct kernel *kernel);
void kernel_release(struct kernel *kernel);

/* Takes a reference to the program, and starts its compile if it is new. `*result` is left alone if that has to wait
 * for the end of a job. */
gpuprim_status programs_find(struct programs *all, struct holder *holder, const struct recipe *recipe,
                             struct kernel *const parts[RECIPE_PARTS], struct program **result, struct error *error);
void program_release(struct program *program);

/* Unloads all of them, once no request or job is left. */
void programs_free(struct programs *programs);

#endif
