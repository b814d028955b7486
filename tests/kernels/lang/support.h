#ifndef GPUPRIM_TESTS_KERNELS_LANG_SUPPORT_H
#define GPUPRIM_TESTS_KERNELS_LANG_SUPPORT_H

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* The text of samples.h. */
extern const char samples_text[];

#endif
