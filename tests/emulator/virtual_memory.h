/* The driver's virtual memory calls, over memfds, for the daemon and for the clients that map its memory. */
#ifndef GPUPRIM_TESTS_EMULATOR_VIRTUAL_MEMORY_H
#define GPUPRIM_TESTS_EMULATOR_VIRTUAL_MEMORY_H

#define EMULATED_UUID "the emulated GPU"

/* NULL unless it is one of them. */
#ifdef __cplusplus
extern "C"
#endif
    void *
    emulated_memory_function(const char *name);

#endif
