/* Finds where each record of a CSV file starts, with no serial pass over it.
 *
 * A line break ends a record only outside quotes, and a byte is inside quotes if an odd number of them come up to it.
 * That is a scan, and so is numbering the ends:
 *
 *   text          a  ,  "  \n "  \n b  \n
 *   is_quote      0  0  1  0  1  0  0  0     a kernel
 *   quoted        0  0  1  1  0  0  0  0     an XOR scan, in place
 *   is_end        0  0  0  0  0  1  0  1     a kernel
 *   ends_so_far   0  0  0  0  0  1  1  2     a sum scan
 *   offsets       0  6  8                    a kernel
 *
 * Quotes follow RFC 4180: they enclose a field, and are doubled within it. A blank line counts as a record. */
#include <err.h>
#include <gpuprim/gpuprim.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

extern const char kernel_source[];
__asm__(".pushsection .rodata\nkernel_source: .incbin \"" KERNEL_FILE "\"\n.byte 0\n.popsection");

static const gpuprim_env later = {.nosync = true};

struct kernels {
  gpuprim_kernel *mark_quotes, *mark_record_ends, *scatter_offsets;
};

struct index {
  int64_t records;
  const int64_t *offsets; /* of each record, and then of the last one's end */
  uint8_t ends_in_quotes;
};

static void check(gpuprim_status status) {
  if (status != GPUPRIM_OK)
    errx(1, "%s", gpuprim_last_error());
}

static double now_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static gpuprim_kernel *compile(gpuprim *gpu, const char *name) {
  gpuprim_kernel *function;
  const gpuprim_kernel_options options = {.name = name, .file_name = "csv_index_kernels.c"};
  check(gpuprim_kernel_create(gpu, &function, kernel_source, &options, NULL));
  return function;
}

static gpuprim_view allocate(gpuprim *gpu, gpuprim_memory memory, gpuprim_type type, uint64_t count) {
  gpuprim_buffer *buffer;
  const gpuprim_buffer_options options = {.memory = memory};
  check(gpuprim_buffer_create(gpu, &buffer, count * gpuprim_type_size(type), &options, &later));
  return gpuprim_buffer_view(buffer, type);
}

/* Reads the file straight into memory that the GPU can see. */
static gpuprim_view load(gpuprim *gpu, const char *path) {
  struct stat status;
  FILE *file = fopen(path, "rb");
  if (!file || fstat(fileno(file), &status))
    err(1, "%s", path);
  if (!S_ISREG(status.st_mode))
    errx(1, "%s is not a regular file", path);
  const gpuprim_view text = allocate(gpu, GPUPRIM_HOST_MEMORY, GPUPRIM_U8, (uint64_t)status.st_size);
  if (text.count && fread(gpuprim_buffer_data(text.buffer), text.count, 1, file) != 1)
    errx(1, "%s could not be read to its end", path);
  fclose(file);
  const char *bytes = gpuprim_buffer_data(text.buffer);
  if (text.count >= 2 && (!memcmp(bytes, "\xff\xfe", 2) || !memcmp(bytes, "\xfe\xff", 2)))
    errx(1, "%s is UTF-16: save it as UTF-8", path);
  return text;
}

static gpuprim_view last_of(gpuprim_view view) {
  return (gpuprim_view){view.buffer, view.type, view.offset + view.count - 1, 1};
}

/* Queues the whole pipeline, its memory included, and waits once. */
static struct index build_index(gpuprim *gpu, const struct kernels *kernels, gpuprim_view text, gpuprim_view offsets) {
  const gpuprim_arg n = {.scalar = gpuprim_uint(text.count)};
  const gpuprim_view quoted = allocate(gpu, GPUPRIM_DEVICE_MEMORY, GPUPRIM_U8, text.count);
  const gpuprim_view is_end = allocate(gpu, GPUPRIM_DEVICE_MEMORY, GPUPRIM_U8, text.count);
  const gpuprim_view ends_so_far = allocate(gpu, GPUPRIM_DEVICE_MEMORY, GPUPRIM_I64, text.count);

  const gpuprim_arg quotes[] = {n, {.array = text}, {.array = quoted}};
  const gpuprim_arg ends[] = {n, {.array = text}, {.array = quoted}, {.array = is_end}};
  const gpuprim_arg scatter[] = {n, {.array = is_end}, {.array = ends_so_far}, {.array = offsets}};
  check(gpuprim_launch(gpu, kernels->mark_quotes, quotes, 3, NULL, &later));
  check(gpuprim_scan(gpu, quoted, quoted, &(gpuprim_scan_options){.op = GPUPRIM_XOR}, &later));
  check(gpuprim_launch(gpu, kernels->mark_record_ends, ends, 4, NULL, &later));
  check(gpuprim_scan(gpu, is_end, ends_so_far, NULL, &later));
  check(gpuprim_launch(gpu, kernels->scatter_offsets, scatter, 4, NULL, &later));

  struct index index = {.offsets = gpuprim_buffer_data(offsets.buffer)};
  if (text.count) {
    check(gpuprim_read(gpu, last_of(ends_so_far), &index.records, &later));
    check(gpuprim_read(gpu, last_of(quoted), &index.ends_in_quotes, &later));
  }
  check(gpuprim_buffer_destroy(gpu, quoted.buffer, &later));
  check(gpuprim_buffer_destroy(gpu, is_end.buffer, &later));
  check(gpuprim_buffer_destroy(gpu, ends_so_far.buffer, &later));
  check(gpuprim_wait(gpu, NULL, GPUPRIM_FOREVER));
  return index;
}

int main(int argc, char **argv) {
  const bool print_offsets = argc > 1 && !strcmp(argv[1], "--offsets");
  if (argc != 2 + print_offsets)
    errx(2, "usage: csv_index [--offsets] FILE");
  const char *path = argv[argc - 1];

  gpuprim *gpu;
  check(gpuprim_connect(&gpu, NULL));
  const gpuprim_view text = load(gpu, path);
  const gpuprim_view offsets = allocate(gpu, GPUPRIM_HOST_MEMORY, GPUPRIM_I64, text.count + 1);

  const double started_ms = now_ms();
  const struct kernels kernels = {compile(gpu, "mark_quotes"), compile(gpu, "mark_record_ends"),
                                  compile(gpu, "scatter_offsets")};
  const double compiled_ms = now_ms();
  const struct index index = build_index(gpu, &kernels, text, offsets);
  const double indexed_ms = now_ms();

  if (index.ends_in_quotes)
    errx(1, "%s: a quote is never closed, in record %" PRId64 " (from byte %" PRId64 ") or before it", path,
         index.records + 1, index.offsets[index.records]);
  if (print_offsets) {
    for (int64_t i = 0; i <= index.records; i++)
      printf("%" PRId64 "\n", index.offsets[i]);
  } else {
    printf("%" PRId64 " records in %" PRIu64 " bytes, indexed in %.2f ms after %.0f ms of compiling, on %s (%s)\n",
           index.records, text.count, indexed_ms - compiled_ms, compiled_ms - started_ms, gpuprim_device(gpu)->backend,
           gpuprim_device(gpu)->name);
  }
  gpuprim_disconnect(gpu);
  if (fflush(stdout) || ferror(stdout))
    err(1, "standard output");
}
