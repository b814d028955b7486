/* The passes that arrays become, for gpuprim.explain and gpuprim.profile. */
#ifndef GPUPRIM_CLIENT_PYTHON_CORE_PASSES_H
#define GPUPRIM_CLIENT_PYTHON_CORE_PASSES_H

#include "client/python/core/python.h"

bool passes_are_observed(void);

/* Keeps a pass that has been sent. It needs no GIL. */
void passes_note(const gpuprim_pass *pass);

#endif
