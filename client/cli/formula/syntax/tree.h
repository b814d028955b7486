/* A parsed formula. Every node comes after its children, so one loop over the nodes evaluates it, with no recursion. */
#ifndef GPUPRIM_CLI_FORMULA_SYNTAX_TREE_H
#define GPUPRIM_CLI_FORMULA_SYNTAX_TREE_H

#include "client/cli/formula/syntax/number.h"
#include "client/cli/formula/syntax/source.h"

enum { FORMULA_MAX_BYTES = 1 << 16, FORMULA_MAX_DEPTH = 200 };

/* Beside each are its children. */
enum node_kind {
  NODE_NUMBER,
  NODE_STRING,
  NODE_NONE,
  NODE_ELLIPSIS,
  NODE_NAME,
  NODE_OPERATOR,  /* one or two operands */
  NODE_ATTRIBUTE, /* its owner */
  NODE_CALL,      /* the function, and the arguments */
  NODE_SUBSCRIPT, /* what is indexed, and the index */
  NODE_SLICE,     /* start, stop and step */
  NODE_TUPLE,     /* the items */
  NODE_LIST,      /* the items */
  NODE_TARGET,    /* a name that is assigned to */
  NODE_ASSIGN,    /* a target or a tuple of them, and the value */
};

struct node {
  enum node_kind kind;
  struct span span;    /* all of it, with its parentheses */
  struct span word;    /* its name, its operator's sign, or what is between its quotes */
  struct span keyword; /* of an argument that has one */
  gpuprim_fn fn;       /* of an operator; GPUPRIM_NO_FN for @ */
  struct number number;
  bool in_parentheses, is_called;
  int child_count;
  struct node *first, *last, *next;
};

/* The last node gives the result, and all other roots are assignments or calls of seed(). */
struct tree {
  const char *formula;
  struct node *nodes;
  int node_count;
};

/* The formula must outlive the tree, which needs tree_free even after a failure. */
bool tree_parse(struct tree *tree, const char *formula);
void tree_free(struct tree *tree);

bool node_is_comparison(const struct node *node);

/* Whether it is an &, | or ^ with no parentheses round it. */
bool node_is_bare_bitwise(const struct node *node);

#define BINDS_TIGHTER                                                                                                  \
  "'%.*s' binds tighter than a comparison: put each comparison in parentheses, as in (a < b) %.*s (c > d)"

#endif
