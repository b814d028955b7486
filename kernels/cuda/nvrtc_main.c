/* gpuprim-nvrtc OUTPUT NVRTC-OPTION...
 * gpuprim-nvrtc --version
 *
 * Compiles the CUDA source on standard input into OUTPUT, with the log on standard error. It is a program of
 * its own so that the daemon can limit and kill a compile, and starts where there is no NVRTC. It needs no GPU.
 *
 * OUTPUT is a cubin for --gpu-architecture=sm_N, and PTX with a zero byte at its end for compute_N. For an N that NVRTC
 * does not know, it is PTX for the nearest below, which the driver can compile for any later GPU. */
#include <cuda.h>
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <limits.h>
#include <nvrtc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const own_options[] = {
    "--no-source-include",
#if CUDA_VERSION >= 12090
    "--no-cache", /* NVRTC's cache starts the driver, and writes to the home folder */
#endif
};

#define FUNCTIONS(X)                                                                                                   \
  X(CompileProgram)                                                                                                    \
  X(CreateProgram)                                                                                                     \
  X(DestroyProgram)                                                                                                    \
  X(GetCUBIN)                                                                                                          \
  X(GetCUBINSize)                                                                                                      \
  X(GetErrorString)                                                                                                    \
  X(GetNumSupportedArchs) X(GetPTX) X(GetPTXSize) X(GetProgramLog) X(GetProgramLogSize) X(GetSupportedArchs) X(Version)
#define DECLARE(name) __typeof__(nvrtc##name) *(name);
#define FIND(name) nvrtc.name = find(library, "nvrtc" #name);

enum { EXIT_NOT_FOUND = 127 }; /* as from the dynamic loader */

static struct { FUNCTIONS(DECLARE) } nvrtc;

static void *find(void *library, const char *name) {
  void *function = dlsym(library, name);
  if (!function)
    errx(EXIT_NOT_FOUND, "%s", dlerror());
  return function;
}

/* It is not linked, since a wheel may depend on no library that it does not carry. */
static void load(void) {
  const char *folder = getenv("GPUPRIM_NVRTC_DIR");
  char name[32], path[PATH_MAX];
  snprintf(name, sizeof name, "libnvrtc.so.%d", CUDA_VERSION / 1000);
  snprintf(path, sizeof path, "%s/%s", folder ? folder : "", name);
  void *library = folder && *folder ? dlopen(path, RTLD_NOW) : NULL;
  if (!library && !(library = dlopen(name, RTLD_NOW)))
    errx(EXIT_NOT_FOUND, "NVRTC is missing, which \"pip install 'gpuprim[nvrtc]'\" or the CUDA toolkit brings: %s",
         dlerror());
  FUNCTIONS(FIND)
}

static void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS)
    errx(EXIT_FAILURE, "%s", nvrtc.GetErrorString(result));
}

static void *allocate(size_t size_bytes) {
  void *memory = malloc(size_bytes);
  if (!memory)
    errx(EXIT_FAILURE, "out of memory");
  return memory;
}

static nvrtcProgram read_program(void) {
  char *source = NULL;
  size_t capacity = 0;
  if (getdelim(&source, &capacity, '\0', stdin) < 0)
    errx(EXIT_FAILURE, "cannot read the source: %s", feof(stdin) ? "it is empty" : strerror(errno));
  if (!feof(stdin))
    errx(EXIT_FAILURE, "the source holds a zero byte");
  nvrtcProgram program;
  check(nvrtc.CreateProgram(&program, source, "program.cu", 0, NULL, NULL));
  free(source);
  return program;
}

static void print_log(nvrtcProgram program) {
  size_t size_bytes;
  check(nvrtc.GetProgramLogSize(program, &size_bytes));
  char *log = allocate(size_bytes);
  check(nvrtc.GetProgramLog(program, log));
  fputs(log, stderr);
  free(log);
}

/* Returns the option, or what NVRTC can do instead. */
static const char *within_reach(const char *option) {
  static const char name[] = "--gpu-architecture=";
  static char instead[sizeof name + 32];
  const char *number = strchr(option, '_');
  if (strncmp(option, name, strlen(name)) != 0 || !number)
    return option;
  const long wanted = strtol(number + 1, NULL, 10);
  int count, nearest = 0;
  check(nvrtc.GetNumSupportedArchs(&count));
  int *known = allocate((size_t)count * sizeof *known);
  check(nvrtc.GetSupportedArchs(known));
  for (int i = 0; i < count && known[i] <= wanted; i++) /* they ascend */
    nearest = known[i];
  free(known);
  if (!nearest)
    errx(EXIT_FAILURE, "this NVRTC is too new for a GPU of compute capability %ld.%ld", wanted / 10, wanted % 10);
  snprintf(instead, sizeof instead, "%scompute_%d", name, nearest);
  return nearest == wanted ? option : instead;
}

static void write_image(nvrtcProgram program, const char *path) {
  size_t size_bytes;
  check(nvrtc.GetCUBINSize(program, &size_bytes));
  const bool is_ptx = !size_bytes;
  if (is_ptx)
    check(nvrtc.GetPTXSize(program, &size_bytes));
  char *image = allocate(size_bytes);
  check(is_ptx ? nvrtc.GetPTX(program, image) : nvrtc.GetCUBIN(program, image));
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(image, size_bytes, 1, file) != 1 || fclose(file))
    err(EXIT_FAILURE, "cannot write %s", path);
  free(image);
}

int main(int argc, char **argv) {
  load();
  if (argc == 2 && !strcmp(argv[1], "--version")) {
    int major, minor;
    check(nvrtc.Version(&major, &minor));
    return printf("gpuprim-nvrtc with NVRTC %d.%d\n", major, minor) < 0;
  }
  if (argc < 2 || argv[1][0] == '-')
    errx(2, "usage: gpuprim-nvrtc OUTPUT NVRTC-OPTION... <SOURCE");
  const size_t given = (size_t)argc - 2, count = given + sizeof own_options / sizeof *own_options;
  const char **options = allocate(count * sizeof *options);
  for (size_t i = 0; i < given; i++)
    options[i] = within_reach(argv[2 + i]);
  memcpy(options + given, own_options, sizeof own_options);

  nvrtcProgram program = read_program();
  const nvrtcResult result = nvrtc.CompileProgram(program, (int)count, options);
  free(options);
  print_log(program);
  check(result);
  write_image(program, argv[1]);
  check(nvrtc.DestroyProgram(&program));
  return EXIT_SUCCESS;
}
