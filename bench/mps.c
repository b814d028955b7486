/* The GPU's compute mode is left alone, so processes that do not join go on with contexts of their own. */
#include "bench/bench.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER "mps"

void mps_join(void) {
  setenv("CUDA_MPS_PIPE_DIRECTORY", private_path(FOLDER), true);
  setenv("CUDA_MPS_LOG_DIRECTORY", private_path(""), true);
}

static bool control(const char *command) {
  mps_join();
  const int status = system(command);
  unsetenv("CUDA_MPS_PIPE_DIRECTORY");
  unsetenv("CUDA_MPS_LOG_DIRECTORY");
  return status == 0;
}

void mps_start(void) {
  if (!access(private_path(FOLDER), F_OK))
    return;
  if (mkdir(private_path(FOLDER), 0700))
    die("cannot make a folder for MPS: %s", strerror(errno));
  if (!control("nvidia-cuda-mps-control -d </dev/null >&2"))
    die("MPS did not start");
}

void mps_stop(void) {
  if (!access(private_path(FOLDER), F_OK) &&
      !control("echo quit | timeout -s KILL 20 nvidia-cuda-mps-control >&2 && rm -rf \"$CUDA_MPS_PIPE_DIRECTORY\""))
    report_note("nvidia-cuda-mps-control did not take the command to quit");
}
