#include "kernels/cuda/expression/fold/interpreted.h"
#include "kernels/cuda/expression/fold/kernel.cuh"
#include "kernels/cuda/expression/fold/tuning.h"
#include "kernels/cuda/expression/interpreter.cuh"

using namespace gpuprim::fused;

EXPRESSION_KERNEL(fold_interpreted, FOLD_INTERPRETED_RESIDENT_THREADS, 1, fold_task, fold_lines<AnyReductions>,
                  Interpreter<FOLD_INTERPRETED_RUNS>)

const void *const fold_kernels[] = {reinterpret_cast<const void *>(fold_interpreted), nullptr};
