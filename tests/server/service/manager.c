#include "tests/server/service/manager.h"

#include "tests/client/cli/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_STORED = 64, FIRST_PASSED = 3, OUT_OF_THEIR_WAY = 100 };

struct test_daemon managed;

/* The thread changes the store only for a notice, and the test looks only once those have been heard. */
static struct {
  int listening, notices;
  struct sockaddr_un notices_address;
  pthread_t thread;
  sem_t heard;
  unsigned count;
  struct {
    char name[16];
    int descriptor;
  } stored[MOST_STORED];
} manager;

static int raised(int descriptor) {
  const int copy = fcntl(descriptor, F_DUPFD_CLOEXEC, OUT_OF_THEIR_WAY);
  close(descriptor);
  return copy;
}

static void put(const char *name, int descriptor) {
  if (manager.count == MOST_STORED)
    abort();
  snprintf(manager.stored[manager.count].name, sizeof manager.stored->name, "%.15s", name);
  manager.stored[manager.count++].descriptor = raised(descriptor);
}

static void drop(const char *name) {
  unsigned left = 0;
  for (unsigned i = 0; i < manager.count; i++)
    if (strcmp(manager.stored[i].name, name) != 0)
      manager.stored[left++] = manager.stored[i];
    else
      close(manager.stored[i].descriptor);
  manager.count = left;
}

static void *hear_notices(void *nothing) {
  for (char text[512] = ""; strcmp(text, "LEAVE") != 0;) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){text, sizeof text - 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    const ssize_t size = recvmsg(manager.notices, &message, MSG_CMSG_CLOEXEC);
    text[size > 0 ? size : 0] = '\0';
    const char *name = strstr(text, "\nFDNAME=");
    const struct cmsghdr *passed = CMSG_FIRSTHDR(&message);
    if (name && passed && strstr(text, "FDSTORE=1\n"))
      put(strchr(name, '=') + 1, *(const int *)CMSG_DATA(passed));
    else if (name && strstr(text, "FDSTOREREMOVE=1\n"))
      drop(strchr(name, '=') + 1);
    else if (!strcmp(text, "HEAR"))
      sem_post(&manager.heard);
  }
  return nothing;
}

static void tell(const char *text) {
  cr_assert_gt(sendto(manager.notices, text, strlen(text), 0, (struct sockaddr *)&manager.notices_address,
                      sizeof manager.notices_address),
               0);
}

static void catch_up(void) {
  tell("HEAR");
  TEMP_FAILURE_RETRY(sem_wait(&manager.heard));
}

static int bind_here(int type, const char *name, const char *variable, struct sockaddr_un *address) {
  *address = (struct sockaddr_un){.sun_family = AF_UNIX};
  cr_assert(getcwd(address->sun_path, sizeof address->sun_path - strlen(name)));
  stpcpy(strchr(address->sun_path, '\0'), name);
  const int bound = raised(socket(AF_UNIX, type, 0));
  cr_assert(!bind(bound, (struct sockaddr *)address, sizeof *address));
  setenv(variable, address->sun_path, true);
  return bound;
}

void manager_enter(void) {
  shell_enter();
  struct sockaddr_un address;
  char folder[PATH_MAX];
  manager.notices = bind_here(SOCK_DGRAM, "/notices", "NOTIFY_SOCKET", &manager.notices_address);
  manager.listening = bind_here(SOCK_STREAM, "/clients", "GPUPRIM_SOCKET", &address);
  memcpy(managed.socket_path, address.sun_path, sizeof managed.socket_path);
  cr_assert(!listen(manager.listening, SOMAXCONN) && getcwd(folder, sizeof folder));
  cr_assert(!chmod("clients", 0666) && !chmod(".", 0711) && !chmod("..", 0711));
  setenv("RUNTIME_DIRECTORY", folder, true);
  setenv("FDSTORE", "64", true);
  setenv("BACKEND", testing_on_gpu() ? "--backend=cuda" : "--backend=cpu", true);
  sem_init(&manager.heard, 0, 0);
  cr_assert(!pthread_create(&manager.thread, NULL, hear_notices, NULL));
}

void manager_leave(void) {
  if (managed.pid)
    cr_expect_eq(manager_end(SIGTERM), 0, "%s", read_file("log", NULL));
  tell("LEAVE");
  pthread_join(manager.thread, NULL);
  shell_leave();
}

void manager_spawn(const char *program, const char *option) {
  catch_up();
  char names[MOST_STORED * sizeof manager.stored->name] = "gpuprim.socket", count[16];
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "log", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, manager.listening, FIRST_PASSED);
  for (unsigned i = 0; i < manager.count; i++) {
    posix_spawn_file_actions_adddup2(&actions, manager.stored[i].descriptor, FIRST_PASSED + 1 + (int)i);
    stpcpy(stpcpy(strchr(names, '\0'), ":"), manager.stored[i].name);
  }
  snprintf(count, sizeof count, "%u", manager.count + 1);
  const char *arguments[] = {
      "sh",   "-c",  "LISTEN_PID=$$ LISTEN_FDS=$0 LISTEN_FDNAMES=$1 exec \"$2\" --exit-with-parent $BACKEND $3",
      count,  names, program_path(program),
      option, NULL};
  cr_assert(!posix_spawnp(&managed.pid, "sh", &actions, NULL, (char **)arguments, environ));
  posix_spawn_file_actions_destroy(&actions);
}

gpuprim *manager_start(const char *program, const char *option) {
  manager_spawn(program, option);
  gpuprim *gpu;
  cr_assert(!gpuprim_connect(&gpu, NULL), "%s\n%s", gpuprim_last_error(), read_file("log", NULL));
  return gpu;
}

int manager_end(int signal_number) {
  int status = -1;
  kill(managed.pid, signal_number);
  TEMP_FAILURE_RETRY(waitpid(managed.pid, &status, 0));
  managed.pid = 0;
  return status;
}

const char *manager_names(void) {
  static char names[MOST_STORED * sizeof manager.stored->name + 1];
  catch_up();
  char *end = stpcpy(names, "");
  for (unsigned i = 0; i < manager.count; i++)
    end = stpcpy(stpcpy(end, " "), manager.stored[i].name);
  return names;
}

int manager_find(const char *name) {
  catch_up();
  for (unsigned i = 0; i < manager.count; i++)
    if (!strcmp(manager.stored[i].name, name))
      return manager.stored[i].descriptor;
  return -1;
}

void manager_put(const char *name, int descriptor) {
  catch_up();
  put(name, descriptor);
}

void manager_drop(const char *name) {
  catch_up();
  drop(name);
}
