/* gpuprim-nvrtc OUTPUT NVRTC-OPTION...
 * gpuprim-nvrtc --version
 *
 * Compiles the CUDA source on standard input into the cubin OUTPUT, with the log on standard error. It is a program of
 * its own so that the daemon can limit and kill a compile, and starts where there is no NVRTC. It needs no GPU. */
#include <cuda.h>
#include <err.h>
#include <errno.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const own_options[] = {
    "--no-source-include",
#if CUDA_VERSION >= 12090
    "--no-cache", /* NVRTC's cache starts the driver, and writes to the home folder */
#endif
};

static void check(nvrtcResult result) {
  if (result != NVRTC_SUCCESS)
    errx(EXIT_FAILURE, "%s", nvrtcGetErrorString(result));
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
  check(nvrtcCreateProgram(&program, source, "program.cu", 0, NULL, NULL));
  free(source);
  return program;
}

static void print_log(nvrtcProgram program) {
  size_t size_bytes;
  check(nvrtcGetProgramLogSize(program, &size_bytes));
  char *log = allocate(size_bytes);
  check(nvrtcGetProgramLog(program, log));
  fputs(log, stderr);
  free(log);
}

static void write_cubin(nvrtcProgram program, const char *path) {
  size_t size_bytes;
  check(nvrtcGetCUBINSize(program, &size_bytes));
  if (!size_bytes)
    errx(EXIT_FAILURE, "there is no cubin: name a real architecture, such as --gpu-architecture=sm_90");
  char *cubin = allocate(size_bytes);
  check(nvrtcGetCUBIN(program, cubin));
  FILE *file = fopen(path, "wb");
  if (!file || fwrite(cubin, size_bytes, 1, file) != 1 || fclose(file))
    err(EXIT_FAILURE, "cannot write %s", path);
  free(cubin);
}

int main(int argc, char **argv) {
  if (argc == 2 && !strcmp(argv[1], "--version")) {
    int major, minor;
    check(nvrtcVersion(&major, &minor));
    return printf("gpuprim-nvrtc with NVRTC %d.%d\n", major, minor) < 0;
  }
  if (argc < 2 || argv[1][0] == '-')
    errx(2, "usage: gpuprim-nvrtc OUTPUT NVRTC-OPTION... <SOURCE");
  const size_t given = (size_t)argc - 2, count = given + sizeof own_options / sizeof *own_options;
  const char **options = allocate(count * sizeof *options);
  memcpy(options, argv + 2, given * sizeof *options);
  memcpy(options + given, own_options, sizeof own_options);

  nvrtcProgram program = read_program();
  const nvrtcResult result = nvrtcCompileProgram(program, (int)count, options);
  free(options);
  print_log(program);
  check(result);
  write_cubin(program, argv[1]);
  check(nvrtcDestroyProgram(&program));
  return EXIT_SUCCESS;
}
