#include "server/queue/share.h"

#include "kernels/backend.h"
#include "proto/spin.h"
#include "server/queue/stream.h"

#include <sys/param.h>
#include <utlist.h>

enum {
  LEAD_NS = 300000,               /* how far a client may run ahead of its due */
  CLIENT_LANES = LARGE_LANES / 2, /* so that a client's or a user's endless kernels leave lanes for the others */
};

#define MEMORY_NS (600 * NS_PER_SECOND) /* of other users, and of kernels that ran away */
#define RIVALRY_NS NS_PER_SECOND        /* after another user's work, more of it is expected */

static bool is_within(uint64_t then_ns, uint64_t span_ns, uint64_t now) { return then_ns && now < then_ns + span_ns; }

static uint64_t others_work_ns(const struct shares *shares, const struct user *user) {
  return user == shares->last_user ? shares->other_ns : shares->last_ns;
}

bool shares_keep_room_from(const struct shares *shares, const struct user *user, uint64_t now) {
  return user_has_company(user) || is_within(others_work_ns(shares, user), MEMORY_NS, now) ||
         is_within(user->rests_until_ns, MEMORY_NS, now);
}

void share_charge_overrun(struct share *share, uint64_t took_ns, uint64_t now) {
  struct user *user = share->user;
  user->rests_until_ns = MAX(user->rests_until_ns, now) + took_ns;
}

static void set_listed(struct shares *shares, struct share *share, bool listed) {
  struct share **list = share->is_large ? &shares->large : &shares->small;
  if (share->listed)
    DL_DELETE(*list, share); // NOLINT(clang-analyzer-core.NullDereference): the share is on that list
  if (listed)
    DL_APPEND(*list, share);
  share->user->shares[share->is_large] += (unsigned)listed - share->listed;
  share->listed = listed;
}

void shares_note_work(struct shares *shares, const struct user *user, uint64_t now) {
  shares->other_ns = others_work_ns(shares, user);
  shares->last_user = user;
  shares->last_ns = now;
}

void shares_enter(struct shares *shares, struct share *share, uint64_t now) {
  set_listed(shares, share, true);
  shares_note_work(shares, share->user, now);
  if (!share->is_large)
    return;
  /* Time that a client did not use is not saved up, and a user does not shed a debt by connecting anew. */
  const uint64_t debt_ns = user_has_company(share->user) ? share->user->served_ns : 0;
  const uint64_t least_ns = debt_ns > shares->clock_ns ? debt_ns : shares->clock_ns;
  share->served_ns = share->served_ns > least_ns ? share->served_ns : least_ns;
}

bool shares_end_turn_if_over(struct shares *shares, struct share *share) {
  if (share->queue && share->served_ns < TURN_NS)
    return false;
  share->served_ns = share->queue ? share->served_ns % TURN_NS : 0;
  set_listed(shares, share, share->queue);
  return share->listed;
}

/* A rest is only for the sake of others, so it lapses when they have no work. A user who never stops is listed once. */
static bool rests(const struct shares *shares, const struct share *share, uint64_t now) {
  struct user *user = share->user;
  if (now >= user->rests_until_ns)
    return false;
  for (const struct share *other = shares->large; other; other = other->next)
    if (other->user != user && now >= other->user->rests_until_ns)
      return true;
  if (is_within(others_work_ns(shares, user), RIVALRY_NS, now))
    return true;
  user->rests_until_ns = now;
  return false;
}

/* Every user with large work is due an equal part of the time that passes, and so is every client of a lone user. When
 * all have had more than that, the estimates were too high, and the clock catches up with the one that has had least.
 */
static void wind_clock(struct shares *shares) {
  struct share *share, *following;
  DL_FOREACH_SAFE (shares->large, share, following)
    if (!share->queue && !share->lanes)
      set_listed(shares, share, false);
  const uint64_t time_ns = shares->large ? now_ns() : 0;
  uint64_t least_ns = UINT64_MAX;
  double claims = 0;
  DL_FOREACH (shares->large, share) {
    if ((share->rests = rests(shares, share, time_ns)))
      continue;
    least_ns = share->served_ns < least_ns ? share->served_ns : least_ns;
    claims += 1 / (double)share_weight(share);
  }
  const uint64_t now = claims > 0 ? time_ns : 0;
  if (now && shares->clock_read_ns)
    shares->clock_ns += (uint64_t)((double)(now - shares->clock_read_ns) / claims);
  if (now && shares->clock_ns < least_ns)
    shares->clock_ns = least_ns;
  shares->clock_read_ns = now;
}

static bool may_take_lane(const struct share *share) {
  return share->lanes < CLIENT_LANES && (!user_has_company(share->user) || share->user->lanes < CLIENT_LANES);
}

struct share *shares_next_large(struct shares *shares) {
  wind_clock(shares);
  struct share *best = NULL, *share;
  bool any_rests = false;
  DL_FOREACH (shares->large, share) {
    if (share->queue && share->rests)
      any_rests = true;
    else if (share->queue && (share->queue->in_flight || may_take_lane(share)) &&
             (!best || share->served_ns < best->served_ns))
      best = share;
  }
  const bool is_early = best && best->served_ns > shares->clock_ns + LEAD_NS;
  shares->holding_back = is_early || any_rests;
  return is_early ? NULL : best;
}

void shares_forget(struct shares *shares, struct share *small, struct share *large) {
  set_listed(shares, small, false);
  set_listed(shares, large, false);
  if (large->user->served_ns < large->served_ns)
    large->user->served_ns = large->served_ns;
}
