#include "server/tenure.h"

#include "server/net/connection.h"
#include "server/system/log.h"

#include <string.h>
#include <sys/param.h>

enum { MOST_PERIOD_MS = 2000 };

static unsigned count_names(const struct tenure *tenure) {
  return HASH_COUNT(tenure->connections->queue->store->names.table);
}

/* One that has gone counts until its work is done. */
static unsigned count_welcomed(const struct tenure *tenure) {
  unsigned count = 0;
  for (const struct session *session = tenure->connections->queue->clients; session; session = session->next)
    count += session->version && (session->connection || session->queued_requests);
  return count;
}

/* Whatever cleans out /tmp must not cost the user the published arrays. The listener's handles take a turn of the loop
 * to close, so it opens again at the next call. */
static bool stay_reachable(struct tenure *tenure) {
  struct listener *listener = tenure->listener;
  if (listener->socket >= 0) {
    if (!listener_has_path(listener))
      listener_close(listener);
    return true;
  }
  if (!residence_renew(tenure->residence))
    return false;
  if (listener_open(listener, tenure->residence->place.socket_path, &(struct error){0})) {
    listener_close(listener);
    return false;
  }
  listener_start(listener, tenure->connections);
  log_line(LOG_WARNING, "listening again, since the socket had been deleted");
  return true;
}

static void on_timer(uv_timer_t *timer) {
  struct tenure *tenure = timer->data;
  const struct queue *queue = tenure->connections->queue;
  uv_stop(timer->loop);
  if (queue->stopping)
    return;
  if (tenure->gives_way) {
    tenure->leave(tenure->context, "for another installation of gpuprimd");
    return;
  }
  const bool is_reachable = stay_reachable(tenure);
  if (queue->sessions || (is_reachable && count_names(tenure)))
    tenure->used_ms = uv_now(timer->loop);
  else if (uv_now(timer->loop) - tenure->used_ms >= tenure->options->idle_timeout_seconds * UINT64_C(1000))
    tenure->leave(tenure->context, is_reachable ? "since it is idle" : "since its socket was deleted");
}

static bool program_is_replaced(const struct tenure *tenure) {
  struct stat file;
  return stat(tenure->program, &file) || file.st_ino != tenure->program_file.st_ino ||
         file.st_mtime != tenure->program_file.st_mtime;
}

static bool starts_with(wire_text text, const char *start) {
  return text.size >= strlen(start) && !memcmp(text.data, start, strlen(start));
}

/* A daemon that has served nobody yet does not give way, or two installations could oust each other without end. */
static gpuprim_status receive(void *context, const struct hello_body *hello, const char **notice, struct error *error) {
  struct tenure *tenure = context;
  const char *own = tenure->options->stamp;
  if (tenure->gives_way || tenure->connections->queue->stopping)
    return FAIL(error, GPUPRIM_DISCONNECTED, "it is stopping");
  const bool is_replaced = program_is_replaced(tenure);
  const bool is_other = hello->stamp.size != strlen(own) || !starts_with(hello->stamp, own);
  const unsigned clients = hello->stamp.size && (is_replaced || is_other) ? count_welcomed(tenure) : 1;
  if (!clients && !count_names(tenure) && tenure->has_served) {
    tenure->gives_way = true;
    listener_close(tenure->listener);
    uv_timer_start(&tenure->timer, on_timer, 0, 0);
    return FAIL(error, GPUPRIM_DISCONNECTED, "it gives way to the client's gpuprimd");
  }
  tenure->has_served = true;
  tenure->used_ms = uv_now(tenure->timer.loop);
  if (is_replaced || (hello->stamp.size && !starts_with(hello->stamp, GPUPRIM_VERSION " "))) {
    snprintf(tenure->notice, sizeof tenure->notice,
             "the running daemon, gpuprimd " GPUPRIM_VERSION ", is %s. It stays for its published arrays (%u) and "
             "other clients (%u); to change over now, save what you need and run 'gpuprim stop --force'",
             is_replaced ? "from before an upgrade" : "of another version", count_names(tenure),
             count_welcomed(tenure));
    *notice = tenure->notice;
  } else if (tenure->wastes_gpu) {
    *notice = "computing on the CPU although NVIDIA's driver is here, since gpuprim was built without the CUDA "
              "toolkit. Install the toolkit and build again, or set " VISIBLE_DEVICES_VARIABLE "= to do without a GPU";
  }
  return GPUPRIM_OK;
}

void tenure_start(struct tenure *tenure) {
  uv_loop_t *loop = tenure->connections->loop;
  const uint64_t period_ms = MIN(tenure->options->idle_timeout_seconds * UINT64_C(1000) / 8, MOST_PERIOD_MS);
  stat(tenure->program, &tenure->program_file);
  tenure->connections->reception = (struct reception){receive, tenure};
  uv_update_time(loop); /* the start may have taken long */
  tenure->used_ms = uv_now(loop);
  uv_timer_init(loop, &tenure->timer);
  tenure->timer.data = tenure;
  uv_timer_start(&tenure->timer, on_timer, period_ms, period_ms);
}
