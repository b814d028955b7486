/* The table in which both back ends gather a group-by, and how it becomes the results. For C and CUDA alike.
 *
 * Each group has a slot, in the order of the keys. Where the keys lie close together the slot is worked out from them,
 * and some slots stay empty. Otherwise a sort ranks them. A slot has a count and a cell of each accumulator. Those are
 * integers that start as zeros, and that take their rows in any order. */
#ifndef GPUPRIM_KERNELS_GROUP_TABLE_H
#define GPUPRIM_KERNELS_GROUP_TABLE_H

#include "kernels/group/sums.h"

#include <gpuprim/statistics.h>

enum {
  MOST_ACCUMULATORS = 4 * GPUPRIM_MAX_AGGREGATES, /* a variance has four */
  FREE_SLOTS = 1 << 16,                           /* that a table may have, however few the rows */
};

#define NO_SLOT 0xffffffffU

enum accumulation {
  INTEGER_SUM,
  FLOAT_SUM,
  LEAST,    /* the greatest descending exact_key, so NaN wins */
  GREATEST, /* and ascending */
  SQUARES,  /* a FLOAT_SUM of the squared distances from the mean, which takes a later pass over the rows */
};

struct accumulator {
  uint8_t kind, values;         /* an accumulation, and a place among the job's values */
  uint8_t sum, least, greatest; /* those of the same values, for SQUARES */
  uint16_t offset_bytes;        /* in a slot */
};

/* A column in little room, since a kernel's parameter holds dozens. */
struct series {
  void *address;
  gpuprim_type type; /* GPUPRIM_NO_TYPE if it is absent */
  uint16_t size;
  uint16_t formula; /* 0, or 1 + the output of the job's steps that it is; its address is then in scratch memory */
};

struct aggregate {
  struct series out;
  uint8_t statistic, accumulator;
  uint32_t ddof;
};

struct group_job {
  uint32_t rows, room; /* of each input, and of each output */
  uint32_t most_slots, slot_bytes;
  uint32_t key_count, values_count, accumulator_count, aggregate_count;
  bool bins;
  bool uses_counts; /* otherwise a count need only tell whether its slot is empty */
  bool may_sort;    /* the keys' types have more values than the table has slots */
  struct series where, length, count;
  struct series keys[GPUPRIM_MAX_GROUP_KEYS], keys_out[GPUPRIM_MAX_GROUP_KEYS], values[GPUPRIM_MAX_AGGREGATES];
  struct accumulator accumulators[MOST_ACCUMULATORS];
  struct aggregate aggregates[GPUPRIM_MAX_AGGREGATES];
};

/* Of sort keys. It is empty if `high` is below `low`. */
struct key_range {
  u64 low, high;
};

/* Unless it is ranked, a slot is the number whose digits are the sort keys less `lows`, in the bases `spans`. */
struct slotting {
  u32 slots;
  bool ranked;
  u64 lows[GPUPRIM_MAX_GROUP_KEYS];
  u32 spans[GPUPRIM_MAX_GROUP_KEYS];
};

/* Each member of the slots is an array of its own. */
struct group_table {
  char *memory;
  u32 slots;
  const u32 *guessed_tops; /* NULL, or for each of the values the top of all its FLOAT_SUMs */
  bool has_debits;         /* the first accumulator's negative terms may be apart, and its slots' counts may stay 0 */
};

/* A total is (carries * 2^64 + the signed highs) * 2^LOW_BITS + lows. Only SQUARES have centres.
 * Debits take the place of the carries and the tops, and are added to the highs. */
struct float_sums {
  u64 *highs, *lows, *debits;
  i32 *carries;
  u32 *specials, *tops;
  f64 *centres;
};

ELEMENT_RULE u32 cell_bytes(enum accumulation kind) { return kind == SQUARES ? 36 : kind == FLOAT_SUM ? 28 : 8; }

/* So that each array starts at a multiple of 16 bytes. */
ELEMENT_RULE u64 padded_slots(u32 slots) { return ((u64)slots + 3) / 4 * 4; }

ELEMENT_RULE u32 *counts_of(struct group_table table) { return (u32 *)table.memory; }

ELEMENT_RULE u64 *cells_of(struct group_table table, struct accumulator accumulator) {
  return (u64 *)(table.memory + accumulator.offset_bytes * padded_slots(table.slots));
}

ELEMENT_RULE struct float_sums float_sums_of(struct group_table table, struct accumulator accumulator) {
  const u64 slots = padded_slots(table.slots);
  u64 *const highs = cells_of(table, accumulator);
  u32 *const words = (u32 *)(highs + 2 * slots);
  const struct float_sums sums = {
      highs, highs + slots, (u64 *)words, (i32 *)words, words + 2 * slots, words + slots, (f64 *)(words + 3 * slots)};
  return sums;
}

ELEMENT_RULE bool is_filled(const struct group_job *job, struct group_table table, u32 slot) {
  const struct float_sums sums = float_sums_of(table, job->accumulators[0]);
  return counts_of(table)[slot] | (table.has_debits ? sums.highs[slot] | sums.debits[slot] : 0);
}

ELEMENT_RULE u32 length_of_rows(const struct group_job *job) {
  const struct series length = job->length;
  return length.type ? (u32)clamped_length(format_of(length.type), load_bits(length.address, length.size, 0), job->rows)
                     : job->rows;
}

ELEMENT_RULE bool is_wanted(const struct group_job *job, u32 row) {
  return !job->where.type || ((const u8 *)job->where.address)[row];
}

ELEMENT_RULE u64 key_at(struct series keys, struct format format, u32 row) {
  return sort_key(format, load_bits(keys.address, keys.size, row), false);
}

ELEMENT_RULE bool have_same_keys(const struct group_job *job, u32 first_key, u32 row, u32 other) {
  for (u32 k = first_key; k < job->key_count; k++) {
    const struct series keys = job->keys[k];
    const u64 one = load_bits(keys.address, keys.size, row), two = load_bits(keys.address, keys.size, other);
    if (one != two && canonical(format_of(keys.type), one) != canonical(format_of(keys.type), two))
      return false;
  }
  return true;
}

/* Whether keys in these ranges lie close enough for `length` rows. Bins need no ranges, and always do. */
ELEMENT_RULE bool slot_by_keys(const struct group_job *job, const struct key_range *ranges, u32 length,
                               struct slotting *slotting) {
  slotting->ranked = false;
  if (job->bins) {
    slotting->lows[0] = sort_key(format_of(job->keys[0].type), 0, false);
    slotting->slots = slotting->spans[0] = job->room;
    return true;
  }
  const u64 repaid = 4 * (u64)length + FREE_SLOTS, most = repaid < job->most_slots ? repaid : job->most_slots;
  u64 slots = 1;
  slotting->slots = 0;
  for (u32 k = 0; k < job->key_count; k++) {
    const u64 width = ranges[k].high - ranges[k].low, span = ranges[k].high < ranges[k].low ? 0 : width + 1;
    if (ranges[k].high >= ranges[k].low && (width >= most || slots * span > most))
      return false;
    slotting->lows[k] = ranges[k].low, slotting->spans[k] = (u32)span;
    slots *= span;
  }
  slotting->slots = (u32)slots;
  return true;
}

ELEMENT_RULE f64 number_of(gpuprim_type type, u64 bits) { return f64_from_bits(convert_bits(type, GPUPRIM_F64, bits)); }

/* Any NaN becomes the positive quiet one. */
ELEMENT_RULE u64 settled_bits(struct format format, u64 bits) {
  const bool is_nan = format.kind == GPUPRIM_FLOATING && (bits & (format.sign - 1)) > format.infinity;
  return is_nan ? format.infinity | format.infinity >> 1 : bits;
}

ELEMENT_RULE u64 extreme_of_cell(struct format format, u64 cell, bool is_least) {
  return settled_bits(format, sorted_bits(format, element_of(format, cell, is_least)));
}

ELEMENT_RULE u64 extreme_in(const struct group_job *job, struct group_table table, u32 number, u32 slot) {
  const struct accumulator accumulator = job->accumulators[number];
  return extreme_of_cell(format_of(job->values[accumulator.values].type), cells_of(table, accumulator)[slot],
                         accumulator.kind == LEAST);
}

ELEMENT_RULE f64 sum_in(const struct group_job *job, struct group_table table, u32 number, u32 slot, bool to_odd) {
  const struct accumulator accumulator = job->accumulators[number];
  const struct float_sums sums = float_sums_of(table, accumulator);
  const __int128 rest = table.has_debits && !number ? (i64)sums.debits[slot] : sums.carries[slot] * ((__int128)1 << 64);
  const __int128 high = rest + (i64)sums.highs[slot];
  const bool is_guessed = table.guessed_tops && accumulator.kind == FLOAT_SUM;
  return rounded_total(high * ((__int128)1 << LOW_BITS) + sums.lows[slot],
                       is_guessed ? table.guessed_tops[accumulator.values] : sums.tops[slot], sums.specials[slot],
                       to_odd);
}

/* What a group's SQUARES are measured from, and their top. */
struct centring {
  f64 centre;
  u32 top;
};

/* The mean is kept between the extremes, so that equal values have no variance. */
ELEMENT_RULE struct centring centring_of(f64 mean, f64 least, f64 greatest) {
  const f64 centre = mean < least ? least : mean > greatest ? greatest : mean;
  const f64 reach = greatest - centre > centre - least ? greatest - centre : centre - least;
  const struct centring centring = {centre, top_of(reach * reach)};
  return centring;
}

/* Readies a slot's SQUARES. */
ELEMENT_RULE void find_centres(const struct group_job *job, struct group_table table, u32 slot) {
  const u32 count = counts_of(table)[slot];
  for (u32 number = 0; count && number < job->accumulator_count; number++) {
    const struct accumulator squares = job->accumulators[number];
    if (squares.kind != SQUARES)
      continue;
    const gpuprim_type type = job->values[squares.values].type;
    const f64 least = number_of(type, extreme_in(job, table, squares.least, slot));
    const f64 greatest = number_of(type, extreme_in(job, table, squares.greatest, slot));
    const struct centring centring = centring_of(sum_in(job, table, squares.sum, slot, false) / count, least, greatest);
    const struct float_sums sums = float_sums_of(table, squares);
    sums.centres[slot] = centring.centre;
    sums.tops[slot] = centring.top;
  }
}

/* Whether its total is rounded again, and nothing else happens to it. */
ELEMENT_RULE bool rounds_to_odd(struct aggregate aggregate) {
  return aggregate.statistic == GPUPRIM_GROUP_SUM && aggregate.out.size < sizeof(f64);
}

ELEMENT_RULE u64 result_of_total(struct aggregate aggregate, f64 total, u32 count) {
  if (aggregate.statistic != GPUPRIM_GROUP_SUM)
    total = count > aggregate.ddof ? total / (count - aggregate.ddof) : f64_from_bits(~0ULL);
  return settled_bits(format_of(aggregate.out.type), f64_to_bits(aggregate.out.type, total));
}

ELEMENT_RULE u64 result_in(const struct group_job *job, struct group_table table, struct aggregate aggregate,
                           u32 slot) {
  if (aggregate.statistic == GPUPRIM_GROUP_COUNT)
    return counts_of(table)[slot];
  const struct accumulator accumulator = job->accumulators[aggregate.accumulator];
  if (accumulator.kind == INTEGER_SUM)
    return cells_of(table, accumulator)[slot];
  if (accumulator.kind == LEAST || accumulator.kind == GREATEST)
    return extreme_in(job, table, aggregate.accumulator, slot);
  const f64 total = sum_in(job, table, aggregate.accumulator, slot, rounds_to_odd(aggregate));
  return result_of_total(aggregate, total, aggregate.statistic == GPUPRIM_GROUP_SUM ? 0 : counts_of(table)[slot]);
}

ELEMENT_RULE void put_key(const struct group_job *job, u32 k, u32 group, u64 key) {
  const struct series out = job->keys_out[k];
  const struct format format = format_of(out.type);
  if (out.type && group < job->room)
    store_bits(out.address, out.size, group, settled_bits(format, element_of(format, key, false)));
}

/* Those of a ranked group, from one of its rows. */
ELEMENT_RULE void put_keys_of_row(const struct group_job *job, u32 first_key, u32 group, u32 row) {
  for (u32 k = first_key; k < job->key_count; k++)
    put_key(job, k, group, key_at(job->keys[k], format_of(job->keys[k].type), row));
}

/* Writes a group's results, and its keys unless it is ranked. */
ELEMENT_RULE void put_group(const struct group_job *job, struct group_table table, const struct slotting *slotting,
                            u32 group, u32 slot) {
  if (group >= job->room)
    return;
  for (u32 k = job->key_count, rest = slot; !slotting->ranked && !job->bins && k--; rest /= slotting->spans[k])
    put_key(job, k, group, slotting->lows[k] + rest % slotting->spans[k]);
  for (u32 i = 0; i < job->aggregate_count; i++) {
    const struct aggregate aggregate = job->aggregates[i];
    store_bits(aggregate.out.address, aggregate.out.size, group, result_in(job, table, aggregate, slot));
  }
}

/* An operation's failure is the number of groups, if they have no room. */
ELEMENT_RULE void put_count(const struct group_job *job, u32 groups, uint64_t *failure) {
  store_bits(job->count.address, job->count.size, 0, groups);
  if (groups > job->room)
    *failure = groups;
}

#endif
