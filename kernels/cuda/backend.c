#include "kernels/cuda/device/device.h"
#include "kernels/cuda/device/exportable.h"
#include "kernels/cuda/device/memory.h"
#include "kernels/cuda/expression/forms.h"
#include "kernels/cuda/group/group.h"
#include "kernels/cuda/lanes/lanes.h"
#include "kernels/cuda/lanes/merged.h"
#include "kernels/cuda/lanes/refusal.h"
#include "kernels/cuda/lines/lines.h"
#include "kernels/cuda/loop/loop.h"
#include "kernels/cuda/move/move.h"
#include "kernels/cuda/primitives/primitives.h"
#include "kernels/cuda/scan/kind.h"
#include "kernels/cuda/scan/staged.h"
#include "kernels/lang/lang.h"
#include "kernels/toolchain.h"

#include <stdlib.h>

static cudaError_t start(struct cuda *cuda) {
  CUDA_TRY(cudaSetDevice(cuda->options.device));
  /* What counts is what the kernels were compiled for, which may be an older GPU than this. */
  struct cudaFuncAttributes built_in;
  CUDA_TRY(cudaFuncGetAttributes(&built_in, merged_kernel));
  cuda->overlaps_kernels = built_in.ptxVersion >= 90;
  CUDA_TRY(cuda_scan_open(cuda));
  CUDA_TRY(cuda_expression_open(cuda));
  CUDA_TRY(cuda_memory_open(cuda));
  cuda_exportable_open(cuda);
  CUDA_TRY(cuda_lanes_open(cuda));
  return cudaMemGetInfo(&cuda->backend.device.memory_bytes, &(size_t){0});
}

static gpuprim_status cuda_open(const struct backend_options *options, struct backend **backend, struct error *error) {
  /* Loading a kernel at its first launch would stall all clients then. Streams that share a hardware queue wait for
   * each other, so there must be more queues than lanes. */
  setenv("CUDA_MODULE_LOADING", "EAGER", true); /* some containers set LAZY for every program */
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "16", false);
  struct cuda *cuda = calloc(1, sizeof *cuda);
  if (!cuda)
    return FAIL(error, GPUPRIM_OUT_OF_MEMORY, "no memory for the CUDA back end");
  cuda->backend.table = &cuda_backend;
  cuda->options = *options;
  const gpuprim_status status = cuda_device_examine(cuda, error);
  if (status) {
    free(cuda);
    return status;
  }
  *backend = &cuda->backend;
  return cuda_device_check_start(start(cuda), error);
}

static void cuda_close(struct backend *backend) {
  cuda_lanes_close(cuda_of(backend));
  cuda_memory_close(cuda_of(backend));
  free(backend);
}

static uint64_t operand_cost_ns(const struct operand *operand) {
  return operand_bytes(operand) / (operand->on_host ? HOST_BYTES_PER_NS : DEVICE_BYTES_PER_NS);
}

static __attribute__((noinline)) gpuprim_status plan_alone(struct backend *backend, const struct operation *operation,
                                                           struct plan *plan, struct error *error) {
  if (operation->kind == OPERATION_PRIMITIVE)
    return cuda_primitive_plan(backend, operation, plan, error);
  if (operation->kind == OPERATION_GROUP)
    return cuda_group_plan(cuda_of(backend), operation, plan, error);
  if (operation->kind == OPERATION_EVALUATE)
    return cuda_expression_plan(cuda_of(backend), operation, plan, error);
  if (operation->kind == OPERATION_LOOP) {
    cuda_loop_plan(operation, plan);
    return GPUPRIM_OK;
  }
  if (operation->kind == OPERATION_STRIDED) {
    plan->cost_ns = cuda_strided_cost_ns(operation);
    return GPUPRIM_OK;
  }
  struct line_fold bare;
  if (operation->kind == OPERATION_SCAN && line_fold_of(operation, &bare)) {
    lines_plan(&bare, plan);
    return GPUPRIM_OK;
  }
  plan->cost_ns = LAUNCH_NS + operand_cost_ns(&operation->in) + operand_cost_ns(&operation->out);
  if (operation->kind == OPERATION_SCAN)
    return (scan_is_strided(operation) ? cuda_staged_plan : cuda_scan_plan)(cuda_of(backend), operation, plan, error);
  cuda_move_plan(operation, plan);
  return GPUPRIM_OK;
}

static gpuprim_status cuda_plan(struct backend *backend, const struct operation *operation, struct plan *plan,
                                struct error *error) {
  return cuda_merged_plan(cuda_of(backend), operation, plan) ? GPUPRIM_OK : plan_alone(backend, operation, plan, error);
}

static gpuprim_status cuda_emit(struct backend *backend, const struct recipe *recipe, FILE *source,
                                struct command *command, struct error *error) {
  const struct cuda *cuda = cuda_of(backend);
  const bool contracts = recipe->kernel && lang_contracts(recipe->variant);
  *command = (struct command){{cuda->options.nvrtc_helper, COMMAND_OUTPUT, cuda->architecture_option, "--std=c++17",
                               contracts ? "--fmad=true" : "--fmad=false", "--device-as-default-execution-space"}};
  if (recipe->kernel)
    return lang_emit(recipe->kernel, recipe->variant, LANG_CUDA, source, error);
  (recipe->expression ? cuda_expression_emit : scan_kind_emit)(recipe, source);
  return GPUPRIM_OK;
}

static gpuprim_status cuda_load(struct backend *backend, const struct recipe *recipe, const void *image,
                                size_t image_bytes, void **program, struct error *error) {
  (void)image_bytes;
  cuda_enter(cuda_of(backend));
  struct cuda_program *loaded;
  cuda_hush_replays(backend, true);
  const cudaError_t result = recipe->kernel       ? cuda_loop_load(recipe, image, &loaded)
                             : recipe->expression ? cuda_expression_load(cuda_of(backend), recipe, image, &loaded)
                                                  : cuda_scan_load(recipe, image, &loaded);
  cuda_hush_replays(backend, false);
  if (result == cudaSuccess) {
    *program = loaded;
    return GPUPRIM_OK;
  }
  cuda_program_free(loaded);
  /* A program that does not load is its client's loss. If the device has failed, the lanes will find out. */
  return FAIL(error, GPUPRIM_COMPILE_ERROR, "CUDA cannot load the program: %s", cudaGetErrorString(result));
}

static void cuda_unload(struct backend *backend, void *program) {
  cuda_enter(cuda_of(backend));
  cuda_hush_replays(backend, true);
  cuda_program_free(program);
  cuda_hush_replays(backend, false);
}

static void unpin_hushed(struct backend *backend, void *mapping, uint64_t size_bytes) {
  cuda_hush_replays(backend, true);
  cuda_unpin(backend, mapping, size_bytes);
  cuda_hush_replays(backend, false);
}

static void release_exportable_hushed(struct backend *backend, const struct exportable *memory) {
  cuda_hush_replays(backend, true);
  cuda_release_exportable(backend, memory);
  cuda_hush_replays(backend, false);
}

const struct backend_table cuda_backend = {
    .name = "cuda",
    .leaves_cores_free = true,
    .open = cuda_open,
    .close = cuda_close,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .allocate_exportable = cuda_allocate_exportable,
    .adopt = cuda_adopt,
    .release_exportable = release_exportable_hushed,
    .pin = cuda_pin,
    .unpin = unpin_hushed,
    .trim = cuda_trim,
    .plan = cuda_plan,
    .emit = cuda_emit,
    .load = cuda_load,
    .unload = cuda_unload,
    .describe = cuda_loop_describe,
    .submit = cuda_submit,
    .explain_refusal = cuda_explain_refusal,
    .post = cuda_post,
    .is_launching = cuda_is_launching,
    .stop = cuda_stop,
    .poll = cuda_poll,
    .arm = cuda_arm,
    .begin_replay = cuda_begin_replay,
    .end_replay = cuda_end_replay,
    .poll_replay = cuda_poll_replay,
};
