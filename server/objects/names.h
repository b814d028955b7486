/* Published buffers. Each user has names of its own, so nobody can take, or learn of, another's. An entry holds its
 * buffer, which stays charged to the user who made it. */
#ifndef GPUPRIM_SERVER_OBJECTS_NAMES_H
#define GPUPRIM_SERVER_OBJECTS_NAMES_H

#include "proto/messages.h"
#include "server/objects/keeper.h"
#include "server/objects/user.h"

struct entry_key {
  uint32_t owner;
  char name[LIMIT_NAME_BYTES + 1]; /* zeros after its end */
};

struct entry {
  struct entry_key key;
  struct user *user;
  struct buffer *buffer;
  gpuprim_type type;
  wire_dimensions shape;
  uint32_t group, mode;
  uint64_t identity;        /* the publisher's number for the buffer, which is only passed on */
  struct record_name *kept; /* NULL, or its place in the keeper's record */
  UT_hash_handle hh;
};

struct names {
  struct entry *table; /* in the order of publishing */
  struct keeper keeper;
};

/* Reads "NAME" or "OWNER/NAME". */
gpuprim_status names_parse(const struct peer *peer, wire_text text, struct entry_key *key, struct error *error);

/* An entry that the peer neither owns nor may read is not there for it. */
bool names_shows(const struct peer *peer, const struct entry *entry);
gpuprim_status names_find(const struct names *names, const struct peer *peer, const struct entry_key *key,
                          struct entry **entry, struct error *error);

/* `bits` are S_IROTH, S_IWOTH or both. */
bool names_allow(const struct peer *peer, const struct entry *entry, unsigned bits);

/* An earlier daemon left its name, but not its data whole. */
bool entry_is_damaged(const struct entry *entry);

/* Adds a copy of `entry`, which takes a reference to its buffer. It always replaces one that is damaged. */
gpuprim_status names_add(struct names *names, const struct entry *entry, bool replace, struct error *error);
/* Likewise, for one that is in the record already. It replaces any other, and knows no limits. */
gpuprim_status names_restore(struct names *names, const struct entry *entry, struct error *error);
void names_remove(struct names *names, struct entry *entry);

/* What the keeper has stays for the next daemon. */
void names_free(struct names *names);

/* The result borrows the entry's name. */
wire_entry names_describe(const struct entry *entry);

#endif
