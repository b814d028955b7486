/* Whose turn it is. On the small lanes clients take turns of equal cost. On the large ones they go in the order of how
 * much of the device's time each has had. */
#ifndef GPUPRIM_SERVER_QUEUE_SHARE_H
#define GPUPRIM_SERVER_QUEUE_SHARE_H

#include "server/objects/user.h"

enum { TURN_NS = 30000 }; /* of short work, before the next client's turn */

/* A client's claim on the small or on the large lanes. The clients of one user divide one claim between them. */
struct share {
  struct stream *queue; /* streams whose next request is ready */
  struct user *user;
  bool is_large, listed, rests;
  struct share *prev, *next;
  uint64_t served_ns; /* large: on the scheduler's clock. Small: in its present turn. */
  uint64_t busy_ns;   /* the cost of all its work so far */
  unsigned lanes;     /* large lanes that it holds */
};

struct shares {
  struct share *small, *large;      /* those with something queued, or a large lane */
  uint64_t clock_ns, clock_read_ns; /* the time that each client with large work is due, and when that was worked out */
  bool holding_back;                /* a client waits only for that clock, or for the end of a rest */
  const struct user *last_user;     /* who last had work */
  uint64_t last_ns, other_ns;       /* when that was, and when any other user last had some; or 0 */
};

/* How many times over a share pays for its work. */
static inline uint64_t share_weight(const struct share *share) {
  return user_has_company(share->user) ? share->user->shares[share->is_large] : 1;
}

static inline uint64_t share_charge(struct share *share, uint64_t cost_ns) {
  const uint64_t charged_ns = cost_ns * share_weight(share);
  share->served_ns += charged_ns;
  share->busy_ns += cost_ns;
  return charged_ns;
}

void shares_note_work(struct shares *shares, const struct user *user, uint64_t now);

/* For one that has got something queued, and is not listed. */
void shares_enter(struct shares *shares, struct share *share, uint64_t now);

/* A client that has used up its turn goes to the back, and one with nothing left leaves. True if it has a new turn. */
bool shares_end_turn_if_over(struct shares *shares, struct share *share);

/* The one whose large work comes next, or NULL if none may start any now. */
struct share *shares_next_large(struct shares *shares);

/* A kernel has run to its time limit. For as long again, its user's large work gives way to other users. */
void share_charge_overrun(struct share *share, uint64_t took_ns, uint64_t now);

/* Whether the user's long kernels must leave part of the device free. Nothing can make them give it back later, so that
 * is so if other users have been there lately, or if such a kernel has run away. */
bool shares_keep_room_from(const struct shares *shares, const struct user *user, uint64_t now);

/* Forgets a session that has no request left. */
void shares_forget(struct shares *shares, struct share *small, struct share *large);

#endif
