#include "client/python/core/along.h"

#include "client/python/core/loans.h"
#include "client/python/core/module.h"

enum { TABLE, INDICES, VALUES, ARRAYS };
enum { OUTER, ALONG, INNER, AXES };

struct walk {
  struct request request;
  uint32_t axis, count; /* of the arrays that are given */
  bool keeps_order;     /* a result that is to get a length would otherwise be copied */
  gpuprim_array_info arrays[ARRAYS];
  int32_t order[GPUPRIM_MAX_RANK]; /* of all axes, from the outermost */
  gpuprim_operand parts[ARRAYS];   /* each with three axes, and an offset within the memory that it reaches */
};

/* Flat indices are repeated for every line. */
static bool describe(struct walk *walk, Array *const *arrays) {
  for (uint32_t i = 0; i < ARRAYS && arrays[i]; i++)
    if (!array_ready(arrays[i]) ||
        !connection_check(arrays[i]->connection, gpuprim_array_describe(arrays[i]->array, &walk->arrays[i])))
      return false;
  const gpuprim_array_info *table = &walk->arrays[TABLE], flat = walk->arrays[INDICES];
  gpuprim_array_info *indices = &walk->arrays[INDICES];
  for (uint32_t axis = 0; flat.rank == 1 && axis < table->rank; indices->rank = ++axis) {
    indices->shape[axis] = axis == walk->axis ? flat.shape[0] : table->shape[axis];
    indices->strides[axis] = axis == walk->axis ? flat.strides[0] : 0;
  }
  return true;
}

static bool shapes_suit(const struct walk *walk) {
  const gpuprim_array_info *indices = &walk->arrays[INDICES];
  bool suit = walk->axis < indices->rank;
  for (uint32_t i = 0; i < walk->count; i++) {
    const gpuprim_array_info *array = &walk->arrays[i];
    suit &= !array->has_length && array->rank == indices->rank;
    for (uint32_t axis = 0; suit && axis < array->rank; axis++)
      suit = array->shape[axis] && (array->shape[axis] == indices->shape[axis] || (i == TABLE && axis == walk->axis));
  }
  return suit;
}

/* Indices that differ from line to line are the most bytes to read, so they decide the order. Otherwise the table does.
 */
static int64_t distance(const struct walk *walk, uint32_t axis) {
  if (walk->keeps_order)
    return GPUPRIM_MAX_RANK - axis;
  const gpuprim_array_info *indices = &walk->arrays[INDICES];
  bool repeat = false;
  for (uint32_t each = 0; each < indices->rank; each++)
    repeat |= indices->shape[each] > 1 && !indices->strides[each];
  for (uint32_t i = repeat ? TABLE : INDICES; i < walk->count; i++)
    if (walk->arrays[i].strides[axis])
      return llabs(walk->arrays[i].strides[axis]);
  return 0;
}

static bool continues(const struct walk *walk, uint32_t outer, uint32_t inner) {
  for (const gpuprim_array_info *array = walk->arrays; array < walk->arrays + walk->count; array++)
    if ((uint64_t)array->strides[outer] != (uint64_t)array->strides[inner] * array->shape[inner])
      return false;
  return true;
}

/* The other axes that have several places, from the farthest apart. Returns their number. */
static uint32_t sort_others(const struct walk *walk, uint32_t *others) {
  uint32_t count = 0;
  for (uint32_t axis = 0; axis < walk->arrays[TABLE].rank; axis++) {
    if (axis == walk->axis || walk->arrays[TABLE].shape[axis] == 1)
      continue;
    uint32_t place = count++;
    for (; place && distance(walk, others[place - 1]) < distance(walk, axis); place--)
      others[place] = others[place - 1];
    others[place] = axis;
  }
  return count;
}

/* Makes an axis the innermost so far of one of the three. */
static void merge(struct walk *walk, uint32_t axis, uint32_t into) {
  for (uint32_t i = 0; i < walk->count; i++) {
    walk->parts[i].shape[into] *= walk->arrays[i].shape[axis];
    walk->parts[i].strides[into] = walk->arrays[i].strides[axis];
  }
}

static bool find_axes(struct walk *walk) {
  uint32_t others[GPUPRIM_MAX_RANK];
  const uint32_t count = sort_others(walk, others);
  uint32_t outer_count = count;
  for (uint32_t i = 1; i < count; i++)
    if (!continues(walk, others[i - 1], others[i])) {
      if (outer_count < count)
        return false;
      outer_count = i;
    }
  if (count && outer_count == count && distance(walk, others[count - 1]) < distance(walk, walk->axis))
    outer_count = 0;
  for (uint32_t i = 0; i < walk->count; i++)
    walk->parts[i] = (gpuprim_operand){.rank = AXES, .shape = {1, 1, 1}};
  for (uint32_t place = 0, next = 0; place < walk->arrays[TABLE].rank; place++) {
    uint32_t axis = place; /* one with a single place stays where it is */
    if (axis == walk->axis || walk->arrays[TABLE].shape[axis] > 1) {
      axis = next == outer_count ? walk->axis : others[next - (next > outer_count)];
      merge(walk, axis, next < outer_count ? OUTER : next == outer_count ? ALONG : INNER);
      next++;
    }
    walk->order[place] = (int32_t)axis;
  }
  return true;
}

/* A flat view of all memory that the array reaches. */
static PyObject *span_of(struct walk *walk, uint32_t which, const Array *array) {
  gpuprim_operand *part = &walk->parts[which];
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < AXES; axis++) {
    const uint64_t reach = (uint64_t)llabs(part->strides[axis]) * (part->shape[axis] - 1);
    count += reach;
    part->offset += part->strides[axis] < 0 ? reach : 0;
  }
  const uint64_t offset = walk->arrays[which].offset - part->offset;
  return array_new_view(array, gpuprim_array_strided(array->array, 1, &count, (int64_t[]){1}, offset));
}

static gpuprim_operand within(gpuprim_view view, gpuprim_operand operand) {
  operand.buffer = view.buffer;
  operand.type = view.type;
  operand.offset += view.offset;
  return operand;
}

static gpuprim_status send(const struct request *request, gpuprim *gpu, const gpuprim_view *in, const gpuprim_view *out,
                           const gpuprim_env *env) {
  const struct walk *walk = (const struct walk *)request;
  const gpuprim_operand *parts = walk->parts;
  gpuprim_operand indices = within(in[1], parts[INDICES]);
  indices.length = in[2];
  if (walk->count == ARRAYS)
    return gpuprim_scatter_strided(gpu, within(in[0], parts[VALUES]), indices, within(*out, parts[TABLE]), env);
  return gpuprim_gather_strided(gpu, within(in[0], parts[TABLE]), indices,
                                gpuprim_operand_of(*out, AXES, indices.shape), env);
}

static bool run(struct walk *walk, uint32_t source, Array *const *arrays, PyObject *count, PyObject *output) {
  struct request *request = &walk->request;
  PyObject *elements = span_of(walk, source, arrays[source]);
  PyObject *indices = elements ? span_of(walk, INDICES, arrays[INDICES]) : NULL;
  request->inputs = indices ? PyTuple_Pack(3, elements, indices, count ? count : Py_None) : NULL;
  request->outputs = request->inputs ? PyTuple_Pack(1, output) : NULL;
  PyObject *none = request->outputs ? request_run(request) : NULL;
  Py_XDECREF(none);
  Py_XDECREF(request->outputs);
  Py_XDECREF(request->inputs);
  Py_XDECREF(indices);
  Py_XDECREF(elements);
  return none != NULL;
}

PyObject *along_gather(struct lookup lookup) {
  Array *const arrays[ARRAYS] = {lookup.table, lookup.indices};
  struct walk walk = {{"gather", .trusted = lookup.trusted, .send = send}, lookup.axis, .count = VALUES};
  walk.keeps_order = lookup.count && lookup.count != Py_None;
  if (!describe(&walk, arrays))
    return NULL;
  if (!shapes_suit(&walk) || !find_axes(&walk))
    return Py_NewRef(Py_None);
  const uint32_t rank = lookup.table->rank;
  uint64_t shape[GPUPRIM_MAX_RANK];
  int32_t back[GPUPRIM_MAX_RANK];
  bool is_turned = false;
  for (int32_t place = 0; place < (int32_t)rank; place++) {
    shape[place] = walk.arrays[INDICES].shape[walk.order[place]];
    back[walk.order[place]] = place;
    is_turned |= walk.order[place] != place;
  }
  Connection *connection = lookup.table->connection;
  PyObject *result = array_new(connection, gpuprim_array_empty(connection->graph, lookup.table->type, rank, shape));
  if (result && !run(&walk, TABLE, arrays, lookup.count, result))
    Py_CLEAR(result);
  if (!result || !is_turned)
    return result;
  PyObject *view = array_new(connection, gpuprim_array_permute(((Array *)result)->array, back));
  Py_DECREF(result);
  return view;
}

PyObject *along_scatter(struct lookup lookup, Array *values) {
  Array *const arrays[] = {lookup.table, lookup.indices, values};
  struct walk walk = {{"scatter", .trusted = lookup.trusted, .send = send}, lookup.axis, .count = ARRAYS};
  if (!describe(&walk, arrays))
    return NULL;
  if (!walk.arrays[TABLE].writable || values->type != lookup.table->type || !shapes_suit(&walk) || !find_axes(&walk))
    return Py_NewRef(Py_False);
  const uint64_t *shape = walk.parts[INDICES].shape;
  if (shape[OUTER] * shape[ALONG] * shape[INNER] > INT32_MAX) /* the most of one request */
    return Py_NewRef(Py_False);
  PyObject *target = span_of(&walk, TABLE, lookup.table);
  const bool has_run = target && run(&walk, VALUES, arrays, NULL, target);
  Py_XDECREF(target);
  return has_run ? Py_NewRef(Py_True) : NULL;
}

static PyObject *gather_along(PyObject *Py_UNUSED(module), PyObject *arguments) {
  struct lookup the = {0};
  if (!PyArg_ParseTuple(arguments, "O&O&I|pO", to_array, &the.table, to_array, &the.indices, &the.axis, &the.trusted,
                        &the.count))
    return NULL;
  return along_gather(the);
}

static PyObject *scatter_along(PyObject *Py_UNUSED(module), PyObject *arguments) {
  struct lookup the = {0};
  Array *values;
  if (!PyArg_ParseTuple(arguments, "O&O&O&I|p", to_array, &the.table, to_array, &the.indices, to_array, &values,
                        &the.axis, &the.trusted))
    return NULL;
  return along_scatter(the, values);
}

bool along_add(PyObject *module) {
  static PyMethodDef functions[] = {
      {"gather_along", gather_along, METH_VARARGS, NULL}, {"scatter_along", scatter_along, METH_VARARGS, NULL}, {0}};
  return !PyModule_AddFunctions(module, functions);
}
