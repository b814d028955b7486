/* The front end: one pass from text to a typed tree. */
#ifndef GPUPRIM_KERNELS_LANG_FRONT_FRONT_H
#define GPUPRIM_KERNELS_LANG_FRONT_FRONT_H

#include "kernels/lang/build.h"

/* ---- words.c: the names that the language knows ---- */

enum word_kind {
  /* A declaration may hide these. */
  WORD_CONSTANT,
  WORD_FUNCTION,
  WORD_MISSING,
  WORD_ATOMIC, /* like WORD_COMBINER */
  WORD_SCAN,
  /* These are reserved. */
  WORD_REFUSED,
  WORD_KEYWORD,
  WORD_COMBINER,
  WORD_TYPE,      /* a whole type */
  WORD_SPECIFIER, /* a part of one */
};

enum specifier { SPECIFIER_CONST, SPECIFIER_SIGNED, SPECIFIER_UNSIGNED, SPECIFIER_SHORT, SPECIFIER_LONG, SPECIFIERS };

struct word {
  const char *name;
  enum word_kind kind;
  gpuprim_type type;
  union {
    long double value;
    struct function function;
    const char *advice;
    enum specifier specifier;
    struct {
      struct combiner combiner;
      bool compares;
    };
  };
};

extern const struct word words[];   /* ends with no name */
extern const char *const headers[]; /* ends with NULL */

/* ---- lex.c, macros.c and literal.c ---- */

enum token_kind { TOKEN_END, TOKEN_NAME, TOKEN_CONSTANT, TOKEN_OPERATOR, TOKEN_UPDATE, TOKEN_MARK };

struct token {
  enum token_kind kind;
  uint32_t offset; /* of the token, or of the macro's use that it came from */
  uint32_t length;
  const char *text;
  gpuprim_type type;
  bool spent;        /* it names a macro, but was met within that macro */
  uint8_t parameter; /* in a macro's text: the one that it names, from 1 */
  union {
    struct symbol *symbol;
    enum operation_code operation; /* of an operator, or of an update such as += */
    uint64_t bits;
    double real;
  };
};

/* What a name means in a scope: a variable, a constant, a helper, a type, or with none of them a kernel. */
struct binding {
  struct symbol *symbol;
  struct binding *hidden, *earlier;
  uint32_t scope, number;
  struct variable *variable;
  const struct node *constant;
  const struct helper *helper;
  gpuprim_type type;
  /* A helper's array is a part of its argument's, which these leading indices pick. */
  struct variable *picks[MAX_DIMENSIONS];
  uint32_t pick_count;
  bool read_only;
  bool bypassed; /* a later case of its switch has begun */
};

struct replacement {
  struct token token;
  struct replacement *next;
};

/* A function of the file's. Each call reads its tokens again, so the tree holds no calls and the prover sees through.
 */
struct helper {
  struct token name;
  gpuprim_type result;
  uint32_t parameter_count, ranks[LIMIT_PARAMETERS];
  uint32_t binding_count;     /* those of the file that it can see */
  struct replacement *tokens; /* from its opening parenthesis */
  bool complete;
};

/* A helper that is being read. */
struct frame {
  const struct helper *helper;
  uint32_t first_binding, level, return_count;
};

/* One for each distinct name. */
struct symbol {
  const char *name;
  uint32_t length;
  const struct word *word;
  struct binding *binding;
  struct replacement *replacement;
  uint8_t parameter_count; /* of a macro */
  uint8_t parameter;       /* its place among those of the macro that is being defined, from 1 */
  bool macro, takes_arguments, expanding;
};

/* What only the front end knows. */
struct front {
  void *symbols;      /* for tsearch */
  struct token token; /* the next one */
  uint32_t position, token_count, expansion_count;
  uint32_t taken_end; /* the offset after the token before it */
  bool line_started, replaying;
  const struct replacement *replayed; /* what follows `token`, while a helper is read again */
  struct replacement **recorded;      /* where the next token of a helper's definition goes, or NULL */
  struct expansion {
    struct symbol *macro; /* NULL for tokens that are only read again */
    const struct replacement *next;
  } expansions[MAX_NESTING];

  struct binding *bindings; /* the newest first */
  uint32_t scope, nesting, binding_count;
  struct frame frame;
  enum region region;
  uint32_t depth;          /* how many of the parallel loops round this place are of its region's kind */
  uint32_t shared_bytes;   /* of the current nest */
  const struct node *loop; /* the innermost loop round this place */
  uint32_t rest_count;     /* of the current function: see parse_switch.c */
  bool in_extent;
  bool in_switch; /* that is inside `loop` */
  bool in_value;  /* a helper that returns one */
};

void lex_start(struct compiler *compiler);
void lex_finish(struct compiler *compiler);
/* The next token of the current line, or TOKEN_END; and of the file, past any directives. */
struct token scan_line(struct compiler *compiler);
struct token scan_file(struct compiler *compiler);
bool spells(const struct token *token, const char *text);
void count_token(struct compiler *compiler, uint32_t offset);
/* Returns the list's new end. */
struct replacement **append_token(struct compiler *compiler, struct replacement **end, struct token token);
/* The rest of its line. */
void read_define(struct compiler *compiler);
/* The next token once macros are expanded. */
struct token scan_expanded(struct compiler *compiler);

/* Moves on, and returns the token that was next. */
struct token take(struct compiler *compiler);
bool next_is(const struct compiler *compiler, const char *text);
bool take_if(struct compiler *compiler, const char *text);
void expect(struct compiler *compiler, const char *text);
/* Says that `wanted` should come next, or better, why what does come is not in the language. */
_Noreturn void refuse_next(struct compiler *compiler, const char *wanted);

/* Give a token whose text is known its type and value. */
void read_number(struct compiler *compiler, struct token *token);
void read_character(struct compiler *compiler, struct token *token);

/* ---- check.c: makes nodes, by C's rules for types, and folds integer constants ---- */

struct node *make_unary(struct compiler *compiler, char sign, struct node *operand, uint32_t offset);
struct node *make_binary(struct compiler *compiler, enum operation_code operation, struct node *left,
                         struct node *right, uint32_t offset);
struct node *make_choice(struct compiler *compiler, struct node *condition, struct node *yes, struct node *no);
struct node *make_assignment(struct compiler *compiler, struct node *target, struct node *value, uint32_t offset);
struct node *make_update(struct compiler *compiler, enum operation_code operation, struct node *target,
                         struct node *operand, uint32_t offset);

/* Of an array that has its rank. */
void name_array(struct compiler *compiler, struct variable *array, const struct token *name);
struct node *make_element(struct compiler *compiler, struct variable *array, struct node *const *indices,
                          uint32_t offset);
/* Only a compare-and-swap has `expected`. */
struct node *make_combination(struct compiler *compiler, const struct word *word, struct node *target,
                              struct node *expected, struct node *value, bool gives_value, uint32_t offset);

/* The counter of a loop that has just ended and that declared `variable`, or NULL. */
struct counter *find_counter(struct compiler *compiler, struct variable *variable, const struct node *loop);

/* ---- parse*.c ---- */

/* Go round whatever recurses. */
void descend(struct compiler *compiler);
void ascend(struct compiler *compiler);

bool next_is_type(const struct compiler *compiler);
gpuprim_type parse_type(struct compiler *compiler, bool *constant);
struct node *parse_expression(struct compiler *compiler);
struct node *parse_assignment(struct compiler *compiler);

/* Takes the name of an array, and then indices until only `open_count` dimensions are left. */
struct node *parse_element(struct compiler *compiler, const struct binding *binding, uint32_t open_count);

void open_scope(struct compiler *compiler);
void close_scope(struct compiler *compiler);
/* What the next token means here, or NULL. */
const struct binding *find_binding(const struct compiler *compiler);
struct token take_name(struct compiler *compiler);
struct binding *declare(struct compiler *compiler, const struct token *name);
/* Takes a name, and declares it in the current scope. */
struct binding *parse_new_name(struct compiler *compiler);
/* Up to its closing brace. Returns the type that C compilers give it. */
gpuprim_type parse_enum(struct compiler *compiler);
/* Takes a whole enum or typedef, if one is next. */
bool parse_names(struct compiler *compiler);
bool next_is_declaration(const struct compiler *compiler);
/* Puts the statements that a declaration stands for at *end, and returns the list's new end. */
struct node **parse_declaration(struct compiler *compiler, struct node **end);
/* The rest of a declaration at the file's level, after its first name. */
void parse_constants(struct compiler *compiler, gpuprim_type type, struct token name);
/* The current kernel's own variable for a table. */
struct variable *use_table(struct compiler *compiler, const struct variable *table, uint32_t offset);
/* Parses statements up to the closing brace, in the current scope. */
struct node *parse_block(struct compiler *compiler);
/* Puts one of them, or what a declaration stands for, at *end, and returns the list's new end. */
struct node **parse_block_item(struct compiler *compiler, struct node **end);
/* Each starts after its first word. */
struct node *parse_switch(struct compiler *compiler, uint32_t offset);
struct node *parse_scan(struct compiler *compiler, uint32_t offset);
/* An atomic or a reduction, from its name to its closing parenthesis. */
struct node *parse_combination(struct compiler *compiler, bool gives_value);
/* An array, or a part of one, with `rank` dimensions left; or for 0 a scalar. */
struct node *parse_argument(struct compiler *compiler, uint32_t rank);
bool in_team(const struct compiler *compiler);

/* Reads a helper's definition from its opening parenthesis on, as the function that the current kernel stands for. */
void parse_helper(struct compiler *compiler, gpuprim_type result, const struct token *name);
/* Takes a helper's name and arguments. */
struct node *parse_helper_call(struct compiler *compiler, const struct helper *helper);

/* Returns the kernel `name`, or with NULL the only one; or the function `name`, or with NULL the last one. */
struct lang_kernel *parse_file(struct compiler *compiler, const char *name, bool function);

#endif
