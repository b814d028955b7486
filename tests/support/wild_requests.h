/* Turns any bytes into a client's frames, by the table of messages. Most are well-formed and about objects that exist,
 * so they reach the checks and the back end, which bytes alone seldom do. Some have a bit flipped. */
#ifndef GPUPRIM_TESTS_SUPPORT_WILD_REQUESTS_H
#define GPUPRIM_TESTS_SUPPORT_WILD_REQUESTS_H

#include "proto/frame.h"

/* Appends the frames that follow a greeting. They are meant for the streams below `streams`, and are all whole. */
void wild_requests(struct bytes *to, const uint8_t *choices, size_t size_bytes, uint32_t streams);

#endif
