/* Programs that only make work quicker: compiled expressions and scans. A request runs without one until it is loaded.
 * It is compiled in the background once its recipe has used enough device time to repay that, and serves all users,
 * since it holds nothing of theirs. A use counts for its estimate when it starts, and for its overrun, the time that it
 * took beyond that, when it ends.
 *
 * They have their own table, bounds and compilers, apart from those of programs.h, so no flood of them can push out or
 * hold up a loop kernel. There is no queue: a recipe that finds the compilers busy is taken at a later use. */
#ifndef GPUPRIM_SERVER_OBJECTS_HOT_PROGRAMS_H
#define GPUPRIM_SERVER_OBJECTS_HOT_PROGRAMS_H

#include "server/objects/expressions.h"

#define COMPILE_NEVER UINT32_MAX

struct hot_program {
  struct hot_key {
    unsigned char digest[DIGEST_BYTES]; /* of its expression, or zeros */
    uint64_t variant;
  } key;
  struct hot_programs *all;
  enum { HOT_WARMING, HOT_COMPILING, HOT_LOADED, HOT_FAILED } state;
  unsigned references; /* requests that run with it */
  uint32_t uses;       /* these four while it is warming */
  uint64_t spent_ns;
  uint64_t worst_overrun_ns; /* is not in spent_ns, since any one use can meet a stall of the daemon or the driver */
  bool is_suspect;           /* its last launch had an overrun, though perhaps for another request in it */
  void *loaded;
  struct hot_program *prev, *next;
  UT_hash_handle hh;
};

struct hot_programs {
  struct builder *builder;
  uint32_t compile_after_ms; /* with 0, requests wait */
  struct hot_program *table;
  /* Both have the longest unused first. One that is compiling, or that a request holds, is in neither. */
  struct hot_program *unloaded, *idle;
  unsigned unloaded_count, loaded_count, compiling;
  _Atomic bool stopped;
  uint64_t uses, failures;
};

struct hot_use {
  const struct plan *plan;
  struct known_expression *expression; /* or NULL */
  struct user *user;
  uint64_t now_ns;
};

struct hot_answer {
  struct hot_program *program; /* a reference, if it is loaded */
  bool is_warming;             /* hot_programs_note_end is wanted */
  bool runs_alone;             /* the request needs a launch of its own, to show what it takes */
};

/* Counts the use, and fills in a zeroed answer. False, only with a compile_after_ms of 0, means that the request must
 * ask again after the end of a job. */
bool hot_programs_use(struct hot_programs *all, const struct hot_use *use, struct hot_answer *answer);

/* `overrun_ns` is that of the use's whole launch. */
void hot_programs_note_end(struct hot_programs *all, const struct hot_use *use, uint64_t overrun_ns, bool ran_alone);

void hot_program_release(struct hot_program *program);

/* Ends the compilers, and starts no more. */
static inline void hot_programs_stop(struct hot_programs *all) { all->stopped = true; }

/* Once no request or job is left. */
void hot_programs_free(struct hot_programs *all);

#endif
