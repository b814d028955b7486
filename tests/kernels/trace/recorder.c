/* CUDA loads this library into a process whose $CUDA_INJECTION64_PATH names it, and calls InitializeInjection. */
#include "tests/kernels/trace/trace.h"

#include <cupti.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int trace_file;

static void must(bool succeeded, const char *cause) {
  if (succeeded)
    return;
  fprintf(stderr, "cannot record CUDA's calls: %s\n", cause);
  _exit(1);
}

static void check_cupti(CUptiResult result) {
  const char *text = "an unknown error of CUPTI";
  if (result != CUPTI_SUCCESS)
    cuptiGetResultString(result, &text);
  must(result == CUPTI_SUCCESS, text);
}

/* It runs on the thread that calls CUDA, for the runtime's function and for those of the driver beneath it. */
static void CUPTIAPI on_call(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
  (void)unused, (void)id;
  const CUpti_CallbackData *call = data;
  if ((domain != CUPTI_CB_DOMAIN_RUNTIME_API && domain != CUPTI_CB_DOMAIN_DRIVER_API) ||
      call->callbackSite != CUPTI_API_ENTER)
    return;
  const char *thread = gettid() == getpid() ? "loop" : "other", *function = call->functionName;
  const bool launches = strstr(function, "cuLaunch") == function && strstr(function, "Kernel");
  const char *kernel = !launches ? "-" : call->symbolName ? call->symbolName : "unnamed";
  must(dprintf(trace_file, "%s %.127s %.300s\n", thread, function, kernel) > 0, "the file takes no more");
}

__attribute__((visibility("default"))) int InitializeInjection(void) {
  const char *path = getenv(TRACE_FILE_VARIABLE);
  must(path && (trace_file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC)) >= 0,
       "$" TRACE_FILE_VARIABLE " names no file");
  CUpti_SubscriberHandle subscriber;
  check_cupti(cuptiSubscribe(&subscriber, on_call, NULL));
  check_cupti(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_RUNTIME_API));
  check_cupti(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
  return 1;
}
