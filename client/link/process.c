#include "client/link/process.h"

#include "client/link/connection.h"
#include "client/link/goodbye.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

struct thread {
  size_t index;
  uint64_t connection; /* the number of the one that it used last, whose default stream it then finds with no lock */
  gpuprim_stream *stream;
  struct thread *next_free;
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static int setup_error;
static pthread_key_t exit_key;
static _Thread_local struct thread *self;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static gpuprim *connections;
static struct thread *free_threads;
static size_t thread_count;
static uint64_t connection_count;

static void lock_all(void) {
  pthread_mutex_lock(&lock);
  for (gpuprim *gpu = connections; gpu; gpu = gpu->next)
    pthread_mutex_lock(&gpu->lock);
}

static void unlock_all(void) {
  for (gpuprim *gpu = connections; gpu; gpu = gpu->next)
    pthread_mutex_unlock(&gpu->lock);
  pthread_mutex_unlock(&lock);
}

static void prepare_fork(void) {
  lock_all();
  for (gpuprim *gpu = connections; gpu; gpu = gpu->next)
    buffers_note_fork(gpu);
}

/* A child that kept the sockets would hide its parent's death from the daemon. */
static void disown_all(void) {
  for (gpuprim *gpu = connections; gpu; gpu = gpu->next) {
    gpu->forked = true;
    transport_close(&gpu->transport);
    watches_close(&gpu->watches);
  }
  unlock_all();
}

static void on_thread_exit(void *value) {
  struct thread *thread = value;
  lock_all();
  for (gpuprim *gpu = connections; gpu; gpu = gpu->next)
    stream_release_default(&gpu->streams, thread->index);
  thread->connection = 0;
  thread->next_free = free_threads;
  free_threads = thread;
  self = NULL;
  unlock_all();
}

/* It runs after the handlers of atexit and the program's own destructors, which may still queue work. Every goodbye is
 * said before any is awaited, since the connections share their user's queue and lanes. */
__attribute__((destructor(101))) static void finish_all(void) {
  const bool locked = lock_unless_stuck(&lock);
  for (gpuprim *gpu = connections; gpu; gpu = gpu->next)
    goodbye_begin_at_exit(gpu);
  for (gpuprim *gpu = connections; gpu; gpu = gpu->next)
    goodbye_await_at_exit(gpu);
  if (locked)
    pthread_mutex_unlock(&lock);
}

static void set_up(void) {
  setup_error = pthread_key_create(&exit_key, on_thread_exit);
  if (!setup_error)
    setup_error = pthread_atfork(prepare_fork, unlock_all, disown_all);
}

gpuprim_status process_add(gpuprim *gpu) {
  pthread_once(&once, set_up);
  pthread_mutex_lock(&lock);
  gpu->maker = getpid();
  gpu->number = ++connection_count;
  gpu->next = connections;
  if (connections)
    connections->previous = gpu;
  connections = gpu;
  gpu->transport.socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const int cause = gpu->transport.socket < 0 ? errno : setup_error;
  pthread_mutex_unlock(&lock);
  return cause ? FAIL(&last_error, GPUPRIM_SYSTEM_ERROR, "cannot make a socket: %s", strerror(cause)) : GPUPRIM_OK;
}

void process_remove(gpuprim *gpu) {
  pthread_mutex_lock(&lock);
  transport_close(&gpu->transport);
  watches_close(&gpu->watches);
  *(gpu->previous ? &gpu->previous->next : &connections) = gpu->next;
  if (gpu->next)
    gpu->next->previous = gpu->previous;
  pthread_mutex_unlock(&lock);
}

static gpuprim_status enrol_thread(void) {
  if (!self) {
    pthread_mutex_lock(&lock);
    if ((self = free_threads))
      free_threads = self->next_free;
    else if ((self = malloc(sizeof *self)))
      *self = (struct thread){.index = thread_count++};
    pthread_mutex_unlock(&lock);
    if (!self || pthread_setspecific(exit_key, self))
      return FAIL(&last_error, GPUPRIM_OUT_OF_MEMORY, "no memory for this thread's default stream");
  }
  return GPUPRIM_OK;
}

static gpuprim_status find_default_stream(gpuprim *gpu, gpuprim_stream **stream) {
  TRY(enrol_thread());
  pthread_mutex_lock(&gpu->lock);
  const gpuprim_status status = stream_obtain_default(gpu, self->index, stream);
  pthread_mutex_unlock(&gpu->lock);
  TRY(status);
  self->connection = gpu->number;
  self->stream = *stream;
  return GPUPRIM_OK;
}

gpuprim_status process_choose_stream(gpuprim *gpu, gpuprim_stream *given, gpuprim_stream **stream) {
  TRY(connection_check(gpu));
  if (given) {
    *stream = given;
    return given->gpu == gpu ? GPUPRIM_OK : FAIL(&last_error, GPUPRIM_INVALID, "the stream is another connection's");
  }
  const struct thread *thread = self;
  if (!thread || thread->connection != gpu->number)
    return find_default_stream(gpu, stream);
  *stream = thread->stream;
  return GPUPRIM_OK;
}
