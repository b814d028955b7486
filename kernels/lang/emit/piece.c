/* Cuts a large phase into C functions of a bounded size, the pieces.
 *
 * Many passes of a C compiler take time in the square of a function's branches, and every check is a branch. No option
 * turns them all off, and checks without branches only move the time to the register allocator.
 *
 * A piece is an expression, a statement, or a run of statements. It gets what it only reads as parameters, and what it
 * changes in a struct, and returns how it was left. It holds enough checks to pay for its call, so a small loop is
 * never cut, however large the phase round it. */
#include "kernels/lang/emit/emit.h"

#include <stdlib.h>
#include <string.h>

/* What a compiler can vectorise counts for little, since a call would prevent that. */
enum { ACCESS_BULK = 4, BRANCH_BULK = 4, CHECK_BULK = 32, LOOP_BULK = 64, PIECE_BULK = 24 * CHECK_BULK };
enum { MOST_PIECES = MAX_OPERATIONS * LOOP_BULK / PIECE_BULK };

enum exit { EXIT_END, EXIT_STOP, EXIT_BREAK, EXIT_CONTINUE, EXIT_LEAVE };

struct cut {
  const struct node *first, *last; /* the second is NULL unless it is a run */
};

/* Of some nodes. */
struct census {
  struct entry {
    const struct variable *variable;
    uint32_t mentions;
    bool declared, assigned;
  } variables[MAX_VARIABLES];
  const struct node *reductions[MAX_ACCUMULATORS + 1]; /* whose accumulators lie outside */
  bool owns[MAX_ACCUMULATORS + 1];
};

struct pieces {
  FILE *out;
  const struct cut *open; /* the innermost that is being written, */
  struct census *inside;  /* and what it holds */
  struct census whole;
  uint32_t count;
  struct cut cuts[MOST_PIECES];
};

/* ---- Where to cut ---- */

static uint32_t own_bulk(const struct emitter *emitter, const struct node *node) {
  if (node->kind == NODE_LOOP || node->kind == NODE_PARALLEL)
    return node->pace == PACE_SHORT ? CHECK_BULK : LOOP_BULK;
  if (node->kind == NODE_COMBINE)
    return CHECK_BULK;
  if (node->kind != NODE_ELEMENT)
    return node->kind == NODE_IF || node->kind == NODE_CHOICE ? BRANCH_BULK : 0;
  uint32_t bulk = ACCESS_BULK;
  for (uint32_t i = 0; i < node->variable->rank; i++)
    bulk += !emitter->proved || !is_tracked(node->operands[i]) ? CHECK_BULK : 0;
  return bulk;
}

static uint32_t cut_if_large(struct pieces *pieces, struct cut cut, uint32_t bulk) {
  if (bulk < PIECE_BULK || pieces->count == MOST_PIECES)
    return bulk;
  pieces->cuts[pieces->count++] = cut;
  return 0;
}

/* The value of an update must stay with its target. */
static bool needs_previous(const struct node *node) {
  while (node->kind == NODE_CAST || node->kind == NODE_BINARY)
    node = node->operands[0];
  return node->kind == NODE_PREVIOUS;
}

/* Cuts from the leaves up, and returns the bulk that is left. */
static uint32_t find_cuts(const struct emitter *emitter, const struct node *node) {
  if (!node)
    return 0;
  uint32_t bulk = own_bulk(emitter, node);
  if (node->kind == NODE_BLOCK) {
    for (const struct node *first = node->operands[0], *last = first; last; last = last->next) {
      bulk += find_cuts(emitter, last);
      const uint32_t count = emitter->pieces->count;
      bulk = cut_if_large(emitter->pieces, (struct cut){first, last}, bulk);
      first = emitter->pieces->count > count ? last->next : first;
    }
    return bulk;
  }
  if (node->kind == NODE_DECLARE || node->kind == NODE_PARALLEL)
    bulk += find_cuts(emitter, node->kind == NODE_DECLARE ? node->variable->initial : node->counter->start);
  for (size_t i = 0; i < MAX_OPERANDS; i++)
    bulk += find_cuts(emitter, node->operands[i]);
  if (bulk < PIECE_BULK || node->kind == NODE_ELEMENT || needs_previous(node))
    return bulk;
  return cut_if_large(emitter->pieces, (struct cut){node, NULL}, bulk);
}

static bool see_variable(const struct node *node, void *context) {
  struct census *census = context;
  const bool parallel = node->kind == NODE_PARALLEL;
  if (parallel || node->kind == NODE_DECLARE || node->kind == NODE_VARIABLE || node->kind == NODE_ELEMENT) {
    const struct variable *variable = parallel ? node->counter->variable : node->variable;
    struct entry *entry = &census->variables[variable->number];
    entry->variable = variable;
    entry->mentions++;
    entry->declared |= parallel || node->kind == NODE_DECLARE;
  }
  if (node->kind == NODE_ASSIGN)
    census->variables[node->operands[0]->variable->number].assigned = true;
  for (uint32_t i = 0; parallel && i < node->counter->reductions.count; i++)
    census->owns[node->counter->reductions.nodes[i]->accumulator] = true;
  if (node->kind == NODE_COMBINE && node->accumulator && !census->owns[node->accumulator])
    census->reductions[node->accumulator] = node;
  return true;
}

struct pieces *pieces_start(struct emitter *emitter, FILE *out) {
  struct pieces *pieces = emitter->pieces = calloc(1, sizeof *pieces);
  if (pieces) {
    pieces->out = out;
    find_cuts(emitter, emitter->phase->body);
    /* One piece would be about as large as the phase. */
    pieces->count = pieces->count > 1 ? pieces->count : 0;
    visit(emitter->phase->body, see_variable, &pieces->whole);
  }
  return pieces;
}

/* ---- What crosses a cut ---- */

static void visit_cut(const struct cut *cut, bool (*see)(const struct node *node, void *context), void *context) {
  for (const struct node *node = cut->first; node; node = cut->last && node != cut->last ? node->next : NULL)
    visit(node, see, context);
}

struct search {
  enum node_kind kind;
  bool found;
};

static bool see_jump(const struct node *node, void *context) {
  struct search *search = context;
  search->found |= node->kind == search->kind;
  return search->kind == NODE_LEAVE ? node->kind != NODE_INLINE
                                    : node->kind != NODE_LOOP && node->kind != NODE_PARALLEL;
}

static bool jumps_out(const struct cut *cut, enum node_kind kind) {
  struct search search = {.kind = kind};
  visit_cut(cut, see_jump, &search);
  return search.found;
}

enum passage {
  STAYS,   /* on one side */
  GIVEN,   /* the piece reads it, or it is an array */
  CHANGED, /* the piece assigns it */
  MADE,    /* the piece declares it, for what follows */
};

static enum passage passage_of(const struct pieces *pieces, uint32_t number) {
  const struct entry *entry = &pieces->inside->variables[number];
  const struct variable *variable = entry->variable;
  if (!variable || variable->storage == STORAGE_TABLE)
    return STAYS;
  const bool own = entry->declared && !variable->outermost;
  if (own && entry->mentions == pieces->whole.variables[number].mentions)
    return STAYS;
  return is_array(variable) ? GIVEN : own ? MADE : entry->assigned || entry->declared ? CHANGED : GIVEN;
}

bool is_given_to_piece(const struct emitter *emitter, const struct variable *array) {
  return emitter->pieces && emitter->pieces->open && passage_of(emitter->pieces, array->number) == GIVEN;
}

struct piece {
  const struct cut *cut;
  struct value name;
  gpuprim_type result;
  bool exits[EXIT_LEAVE + 1];
  uint32_t member_count;
  struct member {
    struct value name;
    const char *type;
    bool made;
  } members[MAX_VARIABLES + 4];
};

static void add_member(struct piece *piece, struct value name, gpuprim_type type, bool made) {
  piece->members[piece->member_count++] = (struct member){name, gpuprim_type_name(type), made};
}

static void describe(const struct emitter *emitter, struct piece *piece) {
  piece->exits[EXIT_BREAK] = jumps_out(piece->cut, NODE_BREAK);
  piece->exits[EXIT_CONTINUE] = jumps_out(piece->cut, NODE_CONTINUE);
  piece->exits[EXIT_LEAVE] = jumps_out(piece->cut, NODE_LEAVE);
  add_member(piece, text("fuel"), GPUPRIM_I32, false);
  if (!emitter->phase->level_count)
    add_member(piece, text("resume"), GPUPRIM_U64, false);
  if (piece->exits[EXIT_LEAVE] && emitter->leave_type)
    add_member(piece, text("t%u", emitter->leave_label), emitter->leave_type, false);
  for (uint32_t i = 0; i < emitter->kernel->variable_count; i++) {
    const enum passage passage = passage_of(emitter->pieces, i);
    if (passage >= CHANGED)
      add_member(piece, text("v%u", i), emitter->pieces->inside->variables[i].variable->type, passage == MADE);
  }
}

/* What the piece gets by value, each after a comma. */
static void emit_given(const struct emitter *emitter, bool declares) {
  const struct census *inside = emitter->pieces->inside;
  for (uint32_t i = 0; i < emitter->kernel->variable_count; i++) {
    const struct variable *variable = inside->variables[i].variable;
    if (passage_of(emitter->pieces, i) != GIVEN)
      continue;
    if (!is_array(variable))
      fprintf(emitter->out, ", %s v%u", declares ? gpuprim_type_name(variable->type) : "", i);
    else if (declares)
      fprintf(emitter->out, ", %s%s *restrict p%u", variable->written ? "" : "const ",
              element_type_name(variable->type), i);
    else
      fprintf(emitter->out, ", p%u", i);
    for (uint32_t dimension = 0; variable->storage == STORAGE_PARAMETER && dimension < variable->rank; dimension++)
      fprintf(emitter->out, ", %se%u_%u", declares ? "u64 " : "", i, dimension);
  }
  for (uint32_t i = 1; i <= MAX_ACCUMULATORS; i++)
    if (inside->reductions[i])
      fprintf(emitter->out, ", %s%sr%u", declares ? gpuprim_type_name(inside->reductions[i]->operands[0]->type) : "",
              declares ? " *restrict " : "", i);
}

/* ---- Both sides of a call ---- */

static void emit_copies(struct emitter *emitter, const struct piece *piece, bool made, const char *format) {
  for (const struct member *member = piece->members; member < piece->members + piece->member_count; member++)
    if (member->made == made)
      line(emitter, format, member->type, member->name.text);
}

static void emit_function(struct emitter *emitter, const struct piece *piece) {
  const struct cut *cut = piece->cut;
  line(emitter, "struct %s {", piece->name.text);
  emit_copies(emitter, piece, false, "%s %s;");
  emit_copies(emitter, piece, true, "%s %s;");
  if (piece->result)
    line(emitter, "%s result;", gpuprim_type_name(piece->result));
  line(emitter, "};");
  fprintf(emitter->out,
          "static __attribute__((noinline)) int %s(struct %s *restrict s, FAULT *restrict faulted,\n"
          "    const struct lang_arguments *a, u64 blocks, bool (*expired)(void *), u64 lane",
          piece->name.text, piece->name.text);
  emit_given(emitter, true);
  line(emitter, ") {");
  line(emitter, "enum { TEAM = %u };", emitter->team.threads);
  line(emitter, "FAULT fault = 0;");
  line(emitter, "bool stopped = 0;");
  line(emitter, "int left = %d;", EXIT_END);
  emit_copies(emitter, piece, false, "%1$s %2$s = s->%2$s;");
  line(emitter, "for (;;) {");
  if (piece->result)
    line(emitter, "s->result = %s;", emit_expression(emitter, cut->first).text);
  else if (cut->last)
    emit_statements(emitter, cut->first, cut->last->next);
  else
    emit_statement(emitter, cut->first);
  emit_copies(emitter, piece, true, "s->%2$s = (%1$s)%2$s;");
  line(emitter, "goto end;");
  line(emitter, "}");
  line(emitter, "left = %d; goto end;", EXIT_BREAK);
  line(emitter, "next%u: left = %d; goto end;", emitter->next_label, EXIT_CONTINUE);
  line(emitter, "leave%u: left = %d; goto end;", emitter->leave_label, EXIT_LEAVE);
  line(emitter, "stop%u: left = %d;", emitter->stop_label, EXIT_STOP);
  line(emitter, "end: if (fault && !*faulted) *faulted = fault;");
  emit_copies(emitter, piece, false, "s->%2$s = (%1$s)%2$s;");
  line(emitter, "return left;");
  line(emitter, "}");
}

static struct value emit_call(struct emitter *emitter, const struct piece *piece) {
  const struct value result = text("t%u", emitter->name_count++);
  if (piece->result)
    line(emitter, "%s %s;", gpuprim_type_name(piece->result), result.text);
  emit_copies(emitter, piece, true, "%s %s;");
  line(emitter, "{");
  line(emitter, "struct %s passed;", piece->name.text);
  emit_copies(emitter, piece, false, "passed.%2$s = (%1$s)%2$s;");
  fprintf(emitter->out, "%*sconst int how = %s(&passed, &fault, a, blocks, expired, %s", 2 * (int)emitter->indent, "",
          piece->name.text, emitter->lane.text);
  emit_given(emitter, false);
  fputs(");\n", emitter->out);
  emit_copies(emitter, piece, false, "%2$s = (%1$s)passed.%2$s;");
  line(emitter, "if (how == %d) goto stop%u;", EXIT_STOP, emitter->stop_label);
  if (piece->exits[EXIT_BREAK])
    line(emitter, "if (how == %d) break;", EXIT_BREAK);
  if (piece->exits[EXIT_CONTINUE])
    line(emitter, "if (how == %d) goto next%u;", EXIT_CONTINUE, emitter->next_label);
  if (piece->exits[EXIT_LEAVE])
    line(emitter, "if (how == %d) goto leave%u;", EXIT_LEAVE, emitter->leave_label);
  emit_copies(emitter, piece, true, "%2$s = (%1$s)passed.%2$s;");
  if (piece->result)
    line(emitter, "%s = passed.result;", result.text);
  line(emitter, "}");
  return result;
}

/* The function goes to the program before that of its caller, which is still in memory. */
static bool write_function(struct emitter *emitter, const struct piece *piece) {
  struct emitter inner = *emitter;
  char *function = NULL;
  size_t size_bytes = 0;
  if (!(inner.out = open_memstream(&function, &size_bytes)))
    return false;
  inner.indent = 0;
  inner.lane = text("lane");
  emit_function(&inner, piece);
  const bool written = !fclose(inner.out) && !inner.out_of_memory && fputs(function, emitter->pieces->out) >= 0;
  free(function);
  emitter->name_count = inner.name_count;
  return written;
}

static struct value emit_cut(struct emitter *emitter, const struct cut *cut) {
  struct pieces *pieces = emitter->pieces;
  const struct cut *outer = pieces->open;
  struct census *round = pieces->inside;
  struct {
    struct piece piece;
    struct census inside;
  } *made = calloc(1, sizeof *made);
  if (!made) {
    emitter->out_of_memory = true;
    return text("0");
  }
  struct piece *piece = &made->piece;
  piece->cut = cut;
  piece->name = text("%s_%u", lang_entry_name(emitter->phase_index, emitter->proved).text, emitter->name_count++);
  piece->result = cut->last ? GPUPRIM_NO_TYPE : cut->first->type;
  visit_cut(cut, see_variable, &made->inside);
  /* An array that outlives the piece is declared before it. */
  for (uint32_t i = 0; i < emitter->kernel->variable_count; i++) {
    const struct entry *entry = &made->inside.variables[i];
    if (entry->declared && is_array(entry->variable) && entry->mentions < pieces->whole.variables[i].mentions)
      emit_declaration(emitter, entry->variable);
  }
  pieces->open = cut;
  pieces->inside = &made->inside;
  describe(emitter, piece);
  emitter->out_of_memory |= !write_function(emitter, piece);
  const struct value result = emit_call(emitter, piece);
  pieces->open = outer;
  pieces->inside = round;
  free(made);
  return result;
}

static const struct cut *find_cut(const struct emitter *emitter, const struct node *first, bool run) {
  const struct pieces *pieces = emitter->pieces;
  for (uint32_t i = 0; pieces && i < pieces->count; i++)
    if (pieces->cuts[i].first == first && !pieces->cuts[i].last == !run && &pieces->cuts[i] != pieces->open)
      return &pieces->cuts[i];
  return NULL;
}

bool emit_as_piece(struct emitter *emitter, const struct node *node, struct value *result) {
  const struct cut *cut = find_cut(emitter, node, false);
  if (cut)
    *result = emit_cut(emitter, cut);
  return cut;
}

const struct node *emit_run_as_piece(struct emitter *emitter, const struct node *first) {
  const struct cut *cut = find_cut(emitter, first, true);
  if (cut)
    emit_cut(emitter, cut);
  return cut ? cut->last : NULL;
}
