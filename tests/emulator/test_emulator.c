/* The emulator is only worth trusting if it does what CUDA does, and notices what it claims to. */
#include <criterion/criterion.h>
#include <cuda_runtime_api.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef void sample(unsigned *out);
sample shuffles, reads_unset_memory, waits_for_a_later_block, diverges, deadlocks, stores_misaligned, copies_misaligned;

static alignas(16) unsigned out[1024];

static void run(sample *kernel, unsigned blocks, unsigned threads) {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cr_assert_eq(cudaLaunchKernel((const void *)kernel, (dim3){blocks, 1, 1}, (dim3){threads, 1, 1},
                                (void *[]){&(unsigned *){out}}, 64, stream),
               cudaSuccess);
  cudaStreamDestroy(stream);
}

static void assert_reported(sample *kernel, const char *words) {
  FILE *log = tmpfile();
  const pid_t child = fork();
  if (!child) {
    dup2(fileno(log), STDERR_FILENO);
    run(kernel, 1, 32);
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  char text[1024] = "";
  cr_assert_gt(pread(fileno(log), text, sizeof text - 1, 0), 0);
  cr_assert(status && strstr(text, words) && strstr(text, "samples.cu:"), "%s", text);
  fclose(log);
}

Test(emulator, lanes_exchange_what_cuda_defines) {
  run(shuffles, 1, 32);
  for (unsigned lane = 0; lane < 32; lane++) {
    cr_assert_eq(out[lane], lane % 16 < 3 ? lane : lane - 3);
    cr_assert_eq(out[32 + lane], lane > 28 ? lane : lane + 3);
    cr_assert_eq(out[64 + lane], 0x11111111);
    cr_assert_eq(out[96 + lane], lane < 8 ? 28 : 496 - 28);
    cr_assert_eq(out[128 + lane], 5);
  }
}

Test(emulator, every_block_finds_its_shared_memory_dirty) {
  run(reads_unset_memory, 512, 1);
  for (size_t i = 0; i < 1024; i++)
    cr_assert_eq(out[i], 0xa5a5a5a5);
}

Test(emulator, four_blocks_are_resident_at_once) {
  run(waits_for_a_later_block, 4, 1);
  cr_assert_eq(out[0], 4);
}

Test(emulator, a_divergent_barrier_is_reported) { assert_reported(diverges, "divergent barrier"); }
Test(emulator, a_deadlock_is_reported) { assert_reported(deadlocks, "threads 1 to 31 wait"); }
Test(emulator, a_misaligned_vector_is_reported) { assert_reported(stores_misaligned, "misaligned address"); }
Test(emulator, a_misaligned_bulk_copy_is_reported) { assert_reported(copies_misaligned, "a bulk copy cannot"); }
