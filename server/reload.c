/* The question is one datagram of words, each with its zero. The answer is another: the refusal, or only a zero. */
#include "server/reload.h"

#include "proto/address.h"

#include <argz.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define FOLDER_VARIABLE "RUNTIME_DIRECTORY"

enum { MOST_BYTES = 16384, PATIENCE_SECONDS = 30 };

static gpuprim_status find_address(struct sockaddr_un *address, struct error *error) {
  const char *folders = getenv(FOLDER_VARIABLE);
  if (!folders)
    return FAIL(error, GPUPRIM_INVALID,
                "--reload is for the systemd units. Give any other daemon an --options-file, and send it SIGHUP");
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%.*s/socket", (int)strcspn(folders, ":"), folders);
  return socket_address(path, address, error);
}

static void answer(uv_poll_t *poll, int status, int events) {
  (void)status, (void)events;
  struct reloader *reloader = (struct reloader *)poll;
  char words[MOST_BYTES], *argv[MOST_BYTES + 1];
  struct sockaddr_un asker;
  socklen_t asker_bytes = sizeof asker;
  const ssize_t size =
      recvfrom(reloader->socket, words, sizeof words, MSG_TRUNC, (struct sockaddr *)&asker, &asker_bytes);
  if (size <= 0)
    return;
  struct error error;
  if (size > MOST_BYTES || words[size - 1]) {
    error_set(&error, GPUPRIM_LIMIT, "the options must be whole words, of at most %d bytes in all", MOST_BYTES);
  } else {
    argz_extract(words, (size_t)size, argv);
    if (!reloader->reload(reloader->context, (int)argz_count(words, (size_t)size), argv, &error))
      *error.message = '\0';
  }
  sendto(reloader->socket, error.message, strlen(error.message) + 1, 0, (struct sockaddr *)&asker, asker_bytes);
  uv_stop(poll->loop);
}

gpuprim_status reloader_start(struct reloader *reloader, uv_loop_t *loop, struct error *error) {
  struct sockaddr_un address;
  if (!getenv(FOLDER_VARIABLE))
    return GPUPRIM_OK;
  TRY(find_address(&address, error));
  unlink(address.sun_path);
  reloader->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (reloader->socket < 0 || bind(reloader->socket, (struct sockaddr *)&address, sizeof address) ||
      uv_poll_init(loop, &reloader->poll, reloader->socket))
    return FAIL(error, GPUPRIM_SYSTEM_ERROR, "cannot listen at %s: %s", address.sun_path, strerror(errno));
  uv_poll_start(&reloader->poll, UV_READABLE, answer);
  return GPUPRIM_OK;
}

gpuprim_status reload_ask(char **argv, struct error *error) {
  struct sockaddr_un address;
  TRY(find_address(&address, error));
  char *words = NULL, refusal[sizeof error->message] = "";
  size_t size = 0;
  const int asker = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  /* An empty address has Linux pick one, to which the answer can go. */
  const bool answered =
      !argz_create(argv, &words, &size) &&
      !bind(asker, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) &&
      !setsockopt(asker, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){PATIENCE_SECONDS, 0}, sizeof(struct timeval)) &&
      !connect(asker, (struct sockaddr *)&address, sizeof address) && send(asker, words, size, 0) > 0 &&
      recv(asker, refusal, sizeof refusal - 1, 0) > 0;
  if (!answered)
    error_set(error, GPUPRIM_SYSTEM_ERROR, "no daemon answers at %s (%s): restart the service instead",
              address.sun_path, strerror(errno));
  else if (*refusal)
    error_set(error, GPUPRIM_INVALID, "nothing has changed: %s", refusal);
  free(words);
  close(asker);
  return answered && !*refusal ? GPUPRIM_OK : error->status;
}
