/* What a group-by computes for each group. docs/groups.md says what they mean. Built programs hold these values, so new
 * ones go at the end. */
#ifndef GPUPRIM_STATISTICS_H
#define GPUPRIM_STATISTICS_H

/* X(enumerator, name) */
#define GPUPRIM_STATISTICS(X) X(COUNT, "count") X(SUM, "sum") X(MEAN, "mean") X(MIN, "min") X(MAX, "max") X(VAR, "var")

#define GPUPRIM_STATISTIC_ENUMERATOR(enumerator, name) GPUPRIM_GROUP_##enumerator,
typedef enum gpuprim_statistic { GPUPRIM_STATISTICS(GPUPRIM_STATISTIC_ENUMERATOR) } gpuprim_statistic;
#undef GPUPRIM_STATISTIC_ENUMERATOR

enum { GPUPRIM_MAX_GROUP_KEYS = 8, GPUPRIM_MAX_AGGREGATES = 16 };

#endif
