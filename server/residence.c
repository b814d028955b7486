#include "server/residence.h"

#include "proto/spin.h"
#include "server/system/log.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  LOCK_PATIENCE_SECONDS = 60,
  LOCK_PERIOD_MS = 5,
  READY_PATIENCE_MS = 30000, /* after which the client goes on waiting, as for any daemon that starts slowly */
  MOST_LOG_BYTES = 1 << 20,
};

static _Noreturn void fail(const char *action, const char *object) {
  log_line(LOG_ERR, "cannot %s %s: %s", action, object, strerror(errno));
  _exit(1);
}

static bool somebody_listens(const char *path) {
  struct sockaddr_un address;
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const bool listens = !socket_address(path, &address, &(struct error){0}) &&
                       (!connect(probe, (struct sockaddr *)&address, sizeof address) || errno == EAGAIN);
  close(probe);
  return listens;
}

static int open_lock(const struct on_demand_place *place) {
  flock(place->folder, LOCK_SH | LOCK_NB); /* which tells systemd-tmpfiles to leave the folder alone */
  return open(place->lock_path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
}

/* Whoever has the lock and does not listen is about to, or is stopping. */
static void await_lock(const struct residence *residence) {
  const uint64_t deadline_ns = now_ns() + LOCK_PATIENCE_SECONDS * NS_PER_SECOND;
  while (flock(residence->lock, LOCK_EX | LOCK_NB)) {
    if (errno != EWOULDBLOCK)
      fail("lock", residence->place.lock_path);
    if (somebody_listens(residence->place.socket_path))
      _exit(0);
    if (now_ns() > deadline_ns) {
      log_line(LOG_ERR, "an earlier daemon holds %s, and has neither served nor ended in %d s",
               residence->place.lock_path, LOCK_PATIENCE_SECONDS);
      _exit(1);
    }
    poll(NULL, 0, LOCK_PERIOD_MS);
  }
}

/* Earlier daemons' lines stay, since one of them may say why it ended. */
static int open_log(const struct on_demand_place *place) {
  struct stat file;
  const bool is_full = !stat(place->log_path, &file) && file.st_size > MOST_LOG_BYTES;
  return open(place->log_path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | (is_full ? O_TRUNC : 0), 0600);
}

/* It is to serve all of the user's processes, so it keeps nothing of the one that happened to be first. MPI and OpenMP
 * often bind that to one core. */
static void detach(const char *parent, int log) {
  const int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
  if (setsid() < 0 || chdir("/") || dup2(nothing, STDIN_FILENO) < 0 || dup2(nothing, STDOUT_FILENO) < 0 ||
      dup2(log, STDERR_FILENO) < 0)
    fail("leave", "the session");
  close(nothing);
  close(log);
  cpu_set_t cores;
  memset(&cores, 0xff, sizeof cores);
  sched_setaffinity(0, sizeof cores, &cores);
  unsetenv("NOTIFY_SOCKET");
  setenv("TMPDIR", parent, true);
}

/* This process shares the lock, so the log has no other daemon's lines after `start`. */
static _Noreturn void await_daemon(pid_t daemon, int ready, int log, off_t start) {
  if (!poll(&(struct pollfd){ready, POLLIN, 0}, 1, READY_PATIENCE_MS) || read(ready, &(char){0}, 1) == 1)
    _exit(0);
  int status = 0;
  waitpid(daemon, &status, 0);
  char said[2048];
  const ssize_t length = pread(log, said, sizeof said, start);
  if (length > 0)
    fwrite(said, 1, (size_t)length, stderr);
  if (WIFSIGNALED(status))
    log_line(LOG_ERR, "it ended with SIG%s", sigabbrev_np(WTERMSIG(status)));
  _exit(1);
}

void residence_enter(struct residence *residence, int *ready) {
  closefrom(STDERR_FILENO + 1);
  for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
    if (fcntl(descriptor, F_GETFD) < 0)
      open("/dev/null", O_RDWR); /* or else the lock could get its number */
  umask(S_IRWXG | S_IRWXO);
  struct error error;
  if (on_demand_open(residence->parent = on_demand_parent(), true, &residence->place, &error)) {
    log_line(LOG_ERR, "%s", error.message);
    _exit(1);
  }
  if ((residence->lock = open_lock(&residence->place)) < 0)
    fail("open", residence->place.lock_path);
  await_lock(residence);
  const int log = open_log(&residence->place);
  if (log < 0)
    fail("open", residence->place.log_path);
  const off_t start = lseek(log, 0, SEEK_END);
  int ends[2];
  const pid_t daemon = pipe2(ends, O_CLOEXEC) ? -1 : fork();
  if (daemon < 0)
    fail("start", "a process");
  if (daemon) {
    close(ends[1]);
    await_daemon(daemon, ends[0], log, start);
  }
  *ready = ends[1]; /* the other end stays open, so that the write succeeds when nobody waits any more */
  detach(residence->parent, log);
}

static bool is_same_file(int one, int other) {
  struct stat first, second;
  return !fstat(one, &first) && !fstat(other, &second) && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

bool residence_renew(struct residence *residence) {
  struct on_demand_place place;
  if (on_demand_open(residence->parent, true, &place, &(struct error){0}))
    return false;
  close(residence->place.folder);
  residence->place = place;
  const int lock = open_lock(&place);
  if (lock < 0)
    return false;
  const bool holds = is_same_file(lock, residence->lock) ||
                     (!flock(lock, LOCK_EX | LOCK_NB) && dup3(lock, residence->lock, O_CLOEXEC) >= 0);
  close(lock);
  const int log = holds ? open_log(&place) : -1;
  if (log >= 0) {
    dup2(log, STDERR_FILENO);
    close(log);
  }
  return holds;
}
