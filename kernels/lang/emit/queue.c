/* Updates that must take effect in the order of the iterations, on a GPU.
 *
 * One block runs the whole nest, a tile at a time. An iteration does not apply its updates, but writes the element and
 * the operand of each to its own slots of a queue, which thereby lists them in serial order. Every element has an owner
 * among the threads, by its offset. After the tile, each owner applies the entries that are its own, from first to
 * last:
 *
 *   iterations --enqueue--> slots --a bit for each slot, by owner--> marks --each thread, in order--> elements
 *
 * Only its owner ever touches an element, so plain loads and stores do, and the owner keeps the last one that it
 * touched in a register. That makes one hot element, or a table of up to THREADS, cost no trips to memory. */
#include "kernels/lang/emit/emit.h"

enum { NUMBER_BITS = 4 };
_Static_assert(MAX_QUEUED < 1 << NUMBER_BITS, "a slot's tag is its offset, and then its statement's number");

/* clang-format off */
const char cuda_queue_prelude[] =
    "enum { MARK_WORDS = THREADS / 32 };\n"
    "struct slot { u64 tag, operand; };\n" /* a tag of 0 is an empty one */
    "template <class T> FUNCTION void enqueue(slot *at, u64 tag, T operand) {\n"
    "  u64 bits = 0;\n"
    "  memcpy(&bits, &operand, sizeof operand);\n"
    "  at->tag = tag, at->operand = bits;\n"
    "}\n"
    "template <class T> FUNCTION T operand_of(u64 bits) { T x; memcpy(&x, &bits, sizeof x); return x; }\n"
    /* Offsets that are a power of two apart get different owners too. */
    "FUNCTION u32 owner_of(u64 offset) { return (u32)(offset + offset / THREADS + offset / THREADS / THREADS) % THREADS; }\n";
/* clang-format on */

/* Whether it is the first of its nest's to update its array. */
static bool is_first(const struct queue *queue, uint32_t index) {
  return !index || array_of(queue->updates[index]) != array_of(queue->updates[index - 1]);
}

static uint32_t count_chunks(const struct phase *phase) { return phase->batch.size * phase->queue.room; }

void open_queue(struct emitter *emitter) {
  const struct queue *queue = &emitter->phase->queue;
  if (in_solver(emitter)) {
    line(emitter, "slot (*const slots)[THREADS] = (slot (*)[THREADS])arena;");
    line(emitter, "u32 (*const marks)[THREADS] = (u32 (*)[THREADS])((char *)arena + %d);", SLOT_BYTES);
  } else {
    line(emitter, "__shared__ slot slots[%u][THREADS];", count_chunks(emitter->phase));
    line(emitter, "__shared__ u32 marks[MARK_WORDS][THREADS];");
  }
  line(emitter, "for (int c = 0; c < %u; c++) slots[c][thread].tag = 0;", count_chunks(emitter->phase));
  line(emitter, "for (int w = 0; w < MARK_WORDS; w++) marks[w][thread] = 0;");
  line(emitter, "BARRIER();");
  for (uint32_t i = 0; i < queue->count; i++) {
    const struct variable *array = array_of(queue->updates[i]);
    if (is_first(queue, i))
      line(emitter, "u64 held_at%u = ~0ull; %s held%u = 0;", array->number, element_type_name(array->type),
           array->number);
  }
}

void emit_first_slot(struct emitter *emitter) {
  line(emitter, "slot *vacant = (slot *)slots + (u * THREADS + thread) * %u;", emitter->phase->queue.room);
}

void emit_enqueue(struct emitter *emitter, const struct node *update, struct value offset, struct value valid) {
  line(emitter, "if (%s) enqueue(vacant++, (u64)%s << %d | %u, v%u);", *valid.text ? valid.text : "1", offset.text,
       NUMBER_BITS, update->queued, update->variable->number);
}

static void emit_write_back(struct emitter *emitter, uint32_t array) {
  line(emitter, "if (~held_at%u) p%u[held_at%u] = held%u;", array, array, array, array);
}

static void emit_apply(struct emitter *emitter, const struct node *update) {
  const uint32_t array = array_of(update)->number;
  const char *type = gpuprim_type_name(update->variable->type);
  line(emitter, "if (entry.tag %% %d == %u) {", 1 << NUMBER_BITS, update->queued);
  line(emitter, "if (offset != held_at%u) {", array);
  emit_write_back(emitter, array);
  line(emitter, "held%u = p%u[held_at%u = offset];", array, array, array);
  line(emitter, "}");
  line(emitter, "const %s v%u = operand_of<%s>(entry.operand);", type, update->variable->number, type);
  emitter->previous = define(emitter, update->type, "held%u", array);
  line(emitter, "held%u = %s;", array, emit_expression(emitter, update->operands[1]).text);
  line(emitter, "}");
}

void emit_commit(struct emitter *emitter) {
  const struct queue *queue = &emitter->phase->queue;
  line(emitter, "BARRIER();");
  line(emitter, "_Pragma(\"unroll 1\") for (int c = 0; c < %u; c++) {", count_chunks(emitter->phase));
  line(emitter, "const u64 tag = slots[c][thread].tag;");
  line(emitter, "if (tag) atomicOr(&marks[thread / 32][owner_of(tag >> %d)], 1u << thread %% 32);", NUMBER_BITS);
  line(emitter, "BARRIER();");
  /* One loop over all words, so that the threads of a warp wait for their elements together. */
  line(emitter, "for (u32 words = 0, bits = 0;; bits &= bits - 1) {");
  line(emitter, "while (!bits && words < MARK_WORDS) bits = marks[words][thread], marks[words++][thread] = 0;");
  line(emitter, "if (!bits) break;");
  line(emitter, "slot *at = &slots[c][32 * (words - 1) + __ffs(bits) - 1];");
  line(emitter, "const slot entry = *at;");
  line(emitter, "const u64 offset = entry.tag >> %d;", NUMBER_BITS);
  line(emitter, "at->tag = 0;");
  for (uint32_t i = 0; i < queue->count; i++)
    emit_apply(emitter, queue->updates[i]);
  line(emitter, "}");
  line(emitter, "BARRIER();");
  line(emitter, "}");
}

void close_queue(struct emitter *emitter) {
  const struct queue *queue = &emitter->phase->queue;
  for (uint32_t i = 0; i < queue->count; i++)
    if (is_first(queue, i))
      emit_write_back(emitter, array_of(queue->updates[i])->number);
}
