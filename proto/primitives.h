/* The one table of primitives. A row gives a primitive its message, the daemon's checks, its C call, and its command
 * with its help. docs/architecture.md shows how to add one.
 *
 * NAME_KEYS lists the message's keys, as in proto/messages.h. Each is one of
 *
 *   K(r, view, key, NEEDED, role, rules...)     an argument of the C call, in this order
 *   K(r, view, key, OPTIONAL, role, rules...)   a view in the call's options
 *   K(r, type, key, SETTING, help)              another option, which is also in struct primitive_settings
 *
 * The rules are members of struct primitive_view. NAME_COMMAND fills a struct primitive_command. */
#ifndef GPUPRIM_PROTO_PRIMITIVES_H
#define GPUPRIM_PROTO_PRIMITIVES_H

#include <gpuprim/join_kinds.h>
#include <gpuprim/types.h>
#include <stdbool.h>

// clang-format off
/* X(NAME, name, the protocol version that brought it) */
#define PRIMITIVES(X) \
  X(SELECT, select, 1) \
  X(SORT, sort, 1) \
  X(ARGSORT, argsort, 1) \
  X(TOP_K, top_k, 2) \
  X(PARTITION, partition, 2) \
  X(ARGMIN, argmin, 1) \
  X(ARGMAX, argmax, 1) \
  X(RUNS, runs, 1) \
  X(REDUCE_BY_KEY, reduce_by_key, 1) \
  X(HISTOGRAM, histogram, 1) \
  X(SEARCH, search, 1) \
  X(GATHER, gather, 1) \
  X(SCATTER, scatter, 1) \
  X(CONVERT, convert, 1) \
  X(JOIN, join, 2) \
  X(ISIN, isin, 2) \
  X(REVERSE, reverse, 2)

/* Keys that many rows have. */
#define LENGTH_KEY(K, r)     K(r, view, length, OPTIONAL, LENGTH, .bounds = IN)
#define COUNT_KEY(K, r)      K(r, view, count, NEEDED, COUNT, .counts = IN) K(r, flag, truncate, SETTING, NULL)
#define ROWS_KEY(K, r)       K(r, u64, rows, SETTING, "Take each line along the last axis by itself. The default is flat")
#define DESCENDING_KEY(K, r) K(r, flag, descending, SETTING, "The greatest first; NaN is last either way")
#define INDICES_KEY(K, r, each) \
  K(r, view, indices, NEEDED, SIDE, .count = (each), .integers = true, \
    .help = "Counted from 0, or if negative from the end")

#define SELECT_KEYS(K, r) \
  K(r, view, in, NEEDED, IN) \
  K(r, view, flags, NEEDED, SIDE, .count = IN, .help = "One for each element; any but zero keeps it") \
  K(r, view, out, NEEDED, OUT, .type = IN) \
  COUNT_KEY(K, r) LENGTH_KEY(K, r)
#define SELECT_COMMAND \
  "the elements whose flags are set", \
  "Keep the elements whose flag is not zero, in their order.", \
  "gpuprim select prices.npy --flags sold.npy"

#define SORT_KEYS(K, r) \
  K(r, view, in, NEEDED, IN, .few = true) \
  K(r, view, out, NEEDED, OUT, .type = IN, .count = IN, .replaces = IN, .filled = true) \
  K(r, view, values, OPTIONAL, SIDE, .count = IN, .with = SIDE_OUT, \
    .help = "One for each element, which moves with it") \
  K(r, view, values_out, OPTIONAL, SIDE_OUT, .type = SIDE, .count = IN, .replaces = SIDE, .filled = true, \
    .option = "values-out", .help = "Write the values here") \
  LENGTH_KEY(K, r) ROWS_KEY(K, r) DESCENDING_KEY(K, r)
#define SORT_COMMAND \
  "an array in order, or values in the order of their keys", \
  "Sort an array. Equal elements keep their order, and NaN comes last.", \
  "echo 3 1 2 | gpuprim sort --descending", .flattens = true

#define ARGSORT_KEYS(K, r) \
  K(r, view, in, NEEDED, IN, .few = true) \
  K(r, view, out, NEEDED, OUT, .count = IN, .indexes = IN, .replaces = SIDE, .filled = true) \
  LENGTH_KEY(K, r) ROWS_KEY(K, r) DESCENDING_KEY(K, r) \
  K(r, view, order, OPTIONAL, SIDE, .count = IN, .integers = true, \
    .help = "The indices that sort by a less important key, which then decide among equal elements")
#define ARGSORT_COMMAND \
  "the indices that sort an array", \
  "Give the indices of the elements in sorted order, as i64 by default.", \
  "gpuprim argsort scores.npy --rows", .flattens = true

#define INDICES_OUT_KEY(K, r, ...) \
  K(r, view, indices, OPTIONAL, SIDE_OUT, .count = OUT, .indexes = IN, __VA_ARGS__ .option = "indices-out", \
    .help = "Write the index of each result here")

#define TOP_K_KEYS(K, r) \
  K(r, view, in, NEEDED, IN, .few = true) \
  K(r, view, out, NEEDED, OUT, .type = IN, .filled = true) \
  INDICES_OUT_KEY(K, r, .filled = true,) LENGTH_KEY(K, r) ROWS_KEY(K, r) \
  K(r, flag, smallest, SETTING, "The smallest elements, and not the largest")
#define TOP_K_COMMAND \
  "the largest or smallest elements, in order", \
  "Give the k largest elements, the largest first. Equal elements keep their order, and NaN comes last.", \
  "gpuprim top_k scores.npy -k 10 --indices-out best.txt"

#define PARTITION_KEYS(K, r) \
  K(r, view, in, NEEDED, IN, .few = true) \
  K(r, view, out, NEEDED, OUT, .type = IN, .count = IN) \
  INDICES_OUT_KEY(K, r, ) LENGTH_KEY(K, r) ROWS_KEY(K, r) \
  K(r, u64, kth, SETTING, "The place, from 0, that gets the element that a sort would put there") DESCENDING_KEY(K, r)
#define PARTITION_COMMAND \
  "an array split at the element of a given rank", \
  "Give the elements that sort before the one of rank --kth, those equal to it, and the others, each in their order.", \
  "echo 5 1 4 2 3 | gpuprim partition --kth 2", .flattens = true

#define ARGMIN_KEYS(K, r) \
  K(r, view, in, NEEDED, IN, .axes = true) \
  K(r, view, out, NEEDED, OUT, .one_per_row = true, .indexes = IN, .filled = true) \
  LENGTH_KEY(K, r) ROWS_KEY(K, r)
#define ARGMIN_COMMAND \
  "the index of the least element", \
  "Give the index of the first NaN, or else of the first minimum.", \
  "echo 3 1 2 | gpuprim argmin"

#define ARGMAX_KEYS(K, r) ARGMIN_KEYS(K, r)
#define ARGMAX_COMMAND \
  "the index of the greatest element", \
  "Give the index of the first NaN, or else of the first maximum.", \
  "gpuprim argmax logits.npy --rows"

#define RUNS_KEYS(K, r) \
  K(r, view, in, NEEDED, IN, .few = true) \
  K(r, view, out, NEEDED, OUT, .type = IN) \
  K(r, view, run_lengths, OPTIONAL, SIDE_OUT, .count = OUT, .counts = IN, \
    .option = "lengths-out", .help = "Write the length of each run here") \
  COUNT_KEY(K, r) LENGTH_KEY(K, r)
#define RUNS_COMMAND \
  "runs of equal elements, and their lengths", \
  "Give the first element of each run of equal ones.", \
  "gpuprim sort ids.npy | gpuprim runs --lengths-out counts.txt"

#define REDUCE_BY_KEY_KEYS(K, r) \
  K(r, view, keys, NEEDED, SIDE, .count = IN, .help = "One for each element") \
  K(r, view, in, NEEDED, IN, .few = true) \
  K(r, view, out, NEEDED, OUT) \
  K(r, view, keys_out, OPTIONAL, SIDE_OUT, .type = SIDE, .count = OUT, \
    .option = "keys-out", .help = "Write the key of each run here") \
  K(r, op, op, SETTING, "The operator, sum by default:" GPUPRIM_OPS(WORD_AFTER_SPACE)) \
  COUNT_KEY(K, r) LENGTH_KEY(K, r)
#define REDUCE_BY_KEY_COMMAND \
  "the total of each run of equal keys", \
  "Reduce the elements of each run of equal keys. Sums and products of integers have 64 bits by default.", \
  "gpuprim reduce_by_key sales.npy --keys days.npy --keys-out day.txt"

#define HISTOGRAM_KEYS(K, r) \
  K(r, view, in, NEEDED, IN) \
  K(r, view, out, NEEDED, OUT, .few = true, .counts = IN, .filled = true) \
  K(r, view, edges, OPTIONAL, SIDE, .help = "The edges of the bins, ascending") \
  K(r, scalar, low, SETTING, NULL) K(r, scalar, high, SETTING, NULL) \
  K(r, flag, truncate, SETTING, "With --bins alone, leave out the integers that have no bin") \
  LENGTH_KEY(K, r)
#define HISTOGRAM_COMMAND \
  "how many elements lie in each bin", \
  "Count the elements in each bin. A bin holds its lower edge, and the last one its upper edge too.", \
  "gpuprim histogram heights.npy --bins 10 --range 1.5,2"

#define SEARCH_KEYS(K, r) \
  K(r, view, sorted, NEEDED, SIDE, .out_of_order = true, .help = "The array to search, ascending") \
  K(r, view, in, NEEDED, IN) \
  K(r, view, out, NEEDED, OUT, .count = IN, .counts = SIDE, .filled = true) \
  K(r, view, sorted_length, OPTIONAL, SIDE_LENGTH, .bounds = SIDE) \
  K(r, flag, right, SETTING, "Give the place after equal elements, not before them") \
  LENGTH_KEY(K, r) ROWS_KEY(K, r)
#define SEARCH_COMMAND \
  "where elements belong in a sorted array", \
  "For each element, give the place where it belongs in a sorted array.", \
  "echo 2.5 | gpuprim search --sorted cuts.npy"

#define GATHER_KEYS(K, r) \
  K(r, view, in, NEEDED, IN, .axes = true, .out_of_order = true) \
  INDICES_KEY(K, r, OUT) \
  K(r, view, out, NEEDED, OUT, .type = IN, .filled = true) \
  K(r, view, length, OPTIONAL, LENGTH, .bounds = SIDE) \
  ROWS_KEY(K, r)
#define GATHER_COMMAND \
  "the elements at given indices", \
  "Give the element at each index.", \
  "gpuprim gather names.npy --indices order.npy"

#define SCATTER_KEYS(K, r) \
  K(r, view, in, NEEDED, IN, .axes = true, .few = true) \
  INDICES_KEY(K, r, IN) \
  K(r, view, out, NEEDED, OUT, .type = IN) \
  LENGTH_KEY(K, r) ROWS_KEY(K, r)
#define SCATTER_COMMAND \
  "elements put at given indices", \
  "Put each element at its index. Of equal indices the last wins.", \
  "gpuprim scatter ranks.npy --indices ids.npy --size 100"

#define JOIN_KEYS(K, r) \
  K(r, view, left, NEEDED, IN, .few = true) \
  K(r, view, right, NEEDED, SIDE, .type = IN, .few = true, .help = "The right keys; IN has the left ones") \
  K(r, view, left_indices, NEEDED, OUT, .indexes = IN) \
  K(r, view, right_indices, OPTIONAL, SIDE_OUT, .count = OUT, .indexes = SIDE, \
    .option = "right-out", .help = "Write the right indices here, and only the left ones to OUT") \
  K(r, view, count, NEEDED, COUNT, .integers = true) K(r, flag, truncate, SETTING, NULL) \
  K(r, view, right_length, OPTIONAL, SIDE_LENGTH, .bounds = SIDE) \
  K(r, join_kind, how, SETTING, "The kind of join, inner by default:" GPUPRIM_JOIN_KINDS(WORD_AFTER_SPACE)) \
  K(r, u64, width, SETTING, NULL) \
  LENGTH_KEY(K, r)
#define JOIN_COMMAND \
  "the pairs of indices at which two arrays have equal keys", \
  "Give the left and the right index of each pair of equal keys, by left index and then by right. In a table, each " \
  "row is one key. A left join adds the right index -1 for a key with no pair. A semi join gives only the left " \
  "indices that have a pair, and an anti join the others.", \
  "gpuprim join sold.npy --right stock.npy --how left -o pairs.npy"

#define ISIN_KEYS(K, r) \
  K(r, view, in, NEEDED, IN, .few = true) \
  K(r, view, values, NEEDED, SIDE, .type = IN, .few = true, .help = "What to look for, in any order") \
  K(r, view, out, NEEDED, OUT, .count = IN, .filled = true) \
  K(r, view, values_length, OPTIONAL, SIDE_LENGTH, .bounds = SIDE) \
  LENGTH_KEY(K, r)
#define ISIN_COMMAND \
  "whether each element is among given values", \
  "For each element, give whether it equals any of the values. NaN equals NaN.", \
  "gpuprim isin ids.npy --values banned.txt -o flags.npy"

#define CONVERT_KEYS(K, r) \
  K(r, view, in, NEEDED, IN) \
  K(r, view, out, NEEDED, OUT, .count = IN, .replaces = IN, .filled = true) \
  LENGTH_KEY(K, r)
#define CONVERT_COMMAND \
  "an array in another type or format", \
  "Copy an array into another type or format. Integers wrap, and floats saturate as integers.", \
  "gpuprim convert weights.npy --out-type f16 -o half.npy"

#define REVERSE_KEYS(K, r) \
  K(r, view, in, NEEDED, IN) \
  K(r, view, out, NEEDED, OUT, .type = IN, .count = IN, .filled = true) \
  LENGTH_KEY(K, r) ROWS_KEY(K, r)
#define REVERSE_COMMAND \
  "an array from its last element to its first", \
  "Give the elements in the opposite order. The array keeps its shape.", \
  "seq 5 | gpuprim reverse"
// clang-format on

#define PRIMITIVE_KIND(NAME, name, version) PRIMITIVE_##NAME,
enum primitive_kind { PRIMITIVES(PRIMITIVE_KIND) PRIMITIVE_KINDS };

/* Where the back ends find a view. COUNT gets the number of results, and the lengths are read on the device. Each of
 * those is one integer. */
#define ROLES(X) X(IN) X(OUT) X(SIDE) X(SIDE_OUT) X(COUNT) X(LENGTH) X(SIDE_LENGTH)
#define ROLE_ENUMERATOR(role) ROLE_##role,
enum role { NO_ROLE, ROLES(ROLE_ENUMERATOR) ROLE_END };

#define EACH_ROLE(each) for (enum role each = ROLE_IN; (each) < ROLE_END; (each)++)

static inline bool role_writes(enum role role) {
  return role == ROLE_OUT || role == ROLE_SIDE_OUT || role == ROLE_COUNT;
}

/* What rows choose their settings from. Those that a row lacks are zero. */
struct primitive_settings {
  uint64_t rows, kth;
  bool descending, smallest, right, truncate;
  gpuprim_op op;
  gpuprim_join_kind how;
  uint64_t width; /* of a key, in elements */
  gpuprim_scalar low, high;
};

/* A view's rules. A view that is absent meets them all. */
struct primitive_view {
  const char *key; /* NULL if the primitive has no view in this role */
  const char *quoted_key;
  bool needed;
  enum role with;     /* it is given if and only if that one is */
  enum role type;     /* it has that one's type */
  enum role count;    /* it has that one's count */
  bool one_per_row;   /* instead: it has an element for each row */
  bool few;           /* it has at most MOST_PLACES elements */
  bool integers;      /* it has an integer type, as the next three imply */
  enum role indexes;  /* its type holds any index within a row of that one */
  enum role counts;   /* its type holds the length of a row of that one */
  enum role bounds;   /* it is the length of that one */
  enum role replaces; /* it may lie exactly on that one; no output overlaps anything else */
  bool filled;        /* without a length, all of it is written whatever the data, so new memory needs no zeroing */
  bool axes;          /* if it has a shape, all have three axes and any strides, and rows run along the middle one */
  bool out_of_order;  /* it is read so, and is slow in host memory */
  const char *option; /* on the command line, if that is not the key */
  const char *help;
};

struct primitive_command {
  const char *summary, *purpose, *example;
  bool flattens; /* without --rows the result is flat, and not of the shape of the array whose count it has */
};

extern const struct primitive_view primitive_views[PRIMITIVE_KINDS][ROLE_END];

/* NAME_KEYS(BY_NEED, F) gives F_NEEDED(type, key, ...), F_OPTIONAL(type, key, ...) or F_SETTING(type, key, help). */
#define BY_NEED(F, type, key, need, ...) F##_##need(type, key, __VA_ARGS__)

#define WORD_AFTER_SPACE(enumerator, name) " " name

#endif
