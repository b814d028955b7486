/* The kinds of joins. docs/joins.md says what each one gives. Built programs hold these values. */
#ifndef GPUPRIM_JOIN_KINDS_H
#define GPUPRIM_JOIN_KINDS_H

/* X(enumerator, name) */
#define GPUPRIM_JOIN_KINDS(X) X(INNER_JOIN, "inner") X(LEFT_JOIN, "left") X(SEMI_JOIN, "semi") X(ANTI_JOIN, "anti")

#define GPUPRIM_JOIN_ENUMERATOR(enumerator, name) GPUPRIM_##enumerator,
typedef enum gpuprim_join_kind { GPUPRIM_JOIN_KINDS(GPUPRIM_JOIN_ENUMERATOR) } gpuprim_join_kind;
#undef GPUPRIM_JOIN_ENUMERATOR

#endif
