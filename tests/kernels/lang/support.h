#ifndef GPUPRIM_TESTS_KERNELS_LANG_SUPPORT_H
#define GPUPRIM_TESTS_KERNELS_LANG_SUPPORT_H

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* The texts of samples.h, solver_samples.h, team_samples.h and update_samples.h. */
extern const char samples_text[], solver_samples_text[], team_samples_text[], update_samples_text[];

#endif
