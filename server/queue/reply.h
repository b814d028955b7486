/* What goes back to a client: events by its connection, and finished tickets by its page. */
#ifndef GPUPRIM_SERVER_QUEUE_REPLY_H
#define GPUPRIM_SERVER_QUEUE_REPLY_H

#include "server/queue/session.h"

/* Sends an event with the request's ticket. It takes over `descriptor`, unless that is -1. */
void session_reply(struct request *request, enum message_kind kind, const void *body, int descriptor);

/* Has the client read all events so far before it counts this request as done. */
void session_order_events(struct request *request);

/* Tells the client how far a stream is done. The clients that sleep are woken by sessions_announce, which must follow
 * before sessions_free_ended. */
void session_publish(struct stream *stream);
void session_wake_sleepers(struct stream *stream); /* the same, where the device has told the client */
void sessions_announce(struct queue *queue);

#endif
