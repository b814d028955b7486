#include "tests/support/raw.h"

#include <arpa/inet.h>
#include <jansson.h>
#include <msgpack.h>
#include <sys/socket.h>
#include <sys/un.h>

int raw_connect(const struct test_daemon *daemon) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", daemon ? daemon->socket_path : getenv("GPUPRIM_SOCKET"));
  const int client = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  cr_assert_eq(connect(client, (struct sockaddr *)&address, sizeof address), 0);
  return client;
}

int raw_greet(const struct test_daemon *daemon) {
  const int client = raw_connect(daemon);
  raw_send(client, "['hello', {'version': 1}]");
  raw_expect(client, "['welcome'");
  return client;
}

static void pack_string(msgpack_packer *packer, const char *text) {
  if (strncmp(text, "hex:", 4) != 0) {
    msgpack_pack_str_with_body(packer, text, strlen(text));
    return;
  }
  msgpack_pack_bin(packer, strlen(text + 4) / 2);
  for (text += 4; *text; text += 2)
    msgpack_pack_bin_body(packer, &(char){(char)strtol((char[]){text[0], text[1], 0}, NULL, 16)}, 1);
}

static void pack(msgpack_packer *packer, json_t *value) {
  if (json_is_object(value)) {
    msgpack_pack_map(packer, json_object_size(value));
    for (void *entry = json_object_iter(value); entry; entry = json_object_iter_next(value, entry)) {
      pack_string(packer, json_object_iter_key(entry));
      pack(packer, json_object_iter_value(entry));
    }
  } else if (json_is_array(value)) {
    msgpack_pack_array(packer, json_array_size(value));
    for (size_t i = 0; i < json_array_size(value); i++)
      pack(packer, json_array_get(value, i));
  } else if (json_is_string(value)) {
    pack_string(packer, json_string_value(value));
  } else if (json_is_integer(value)) {
    msgpack_pack_int64(packer, json_integer_value(value));
  } else if (json_is_real(value)) {
    msgpack_pack_double(packer, json_real_value(value));
  } else {
    (json_is_null(value) ? msgpack_pack_nil : json_is_true(value) ? msgpack_pack_true : msgpack_pack_false)(packer);
  }
}

char *raw_frame(const char *message, size_t *size_bytes) {
  char *text = strdup(message);
  for (char *quote = text; (quote = strchr(quote, '\''));)
    *quote = '"';
  json_t *value = json_loads(text, JSON_DECODE_ANY, NULL);
  cr_assert(value, "not JSON: %s", text);
  msgpack_sbuffer buffer = {0};
  msgpack_sbuffer_write(&buffer, "size", 4);
  pack(&(msgpack_packer){&buffer, msgpack_sbuffer_write}, value);
  const uint32_t length = htonl((uint32_t)buffer.size - 4);
  memcpy(buffer.data, &length, 4); // NOLINT(clang-analyzer-core.NonNullParamChecker): the first write allocated it
  json_decref(value);
  free(text);
  *size_bytes = buffer.size;
  return buffer.data;
}

void raw_send_bytes(int socket, const void *bytes, size_t size_bytes) {
  cr_assert_eq(send(socket, bytes, size_bytes, MSG_NOSIGNAL), (ssize_t)size_bytes);
}

void raw_send(int socket, const char *message) {
  size_t size_bytes;
  char *frame = raw_frame(message, &size_bytes);
  raw_send_bytes(socket, frame, size_bytes);
  free(frame);
}

static void print(FILE *text, msgpack_object value) {
  const bool is_map = value.type == MSGPACK_OBJECT_MAP;
  if (is_map || value.type == MSGPACK_OBJECT_ARRAY) {
    fputc(is_map ? '{' : '[', text);
    for (uint32_t i = 0; i < value.via.array.size; i++) {
      fputs(i ? "," : "", text);
      if (is_map) {
        print(text, value.via.map.ptr[i].key);
        fputc(':', text);
      }
      print(text, is_map ? value.via.map.ptr[i].val : value.via.array.ptr[i]);
    }
    fputc(is_map ? '}' : ']', text);
  } else if (value.type == MSGPACK_OBJECT_STR) {
    fprintf(text, "'%.*s'", (int)value.via.str.size, value.via.str.ptr);
  } else if (value.type == MSGPACK_OBJECT_BIN) {
    fputs("'hex:", text);
    for (uint32_t i = 0; i < value.via.bin.size && i < 64; i++)
      fprintf(text, "%02x", (unsigned char)value.via.bin.ptr[i]);
    fputc('\'', text);
  } else {
    msgpack_object_print(text, value);
  }
}

const char *raw_receive(int socket) {
  static char shown[4096], frame[1 << 20];
  uint32_t length;
  if (recv(socket, &length, 4, MSG_WAITALL) != 4)
    return "closed";
  length = ntohl(length);
  cr_assert(length <= sizeof frame && recv(socket, frame, length, MSG_WAITALL) == length);
  msgpack_unpacked event;
  msgpack_unpacked_init(&event);
  cr_assert_eq(msgpack_unpack_next(&event, frame, length, NULL), MSGPACK_UNPACK_SUCCESS);
  FILE *text = fmemopen(shown, sizeof shown, "w");
  print(text, event.data);
  fclose(text);
  msgpack_unpacked_destroy(&event);
  return shown;
}

int raw_peek_descriptor(int socket) {
  char control[CMSG_SPACE(sizeof(int))] __attribute__((aligned(8)));
  struct msghdr header = {.msg_iov = &(struct iovec){&(char){0}, 1},
                          .msg_iovlen = 1,
                          .msg_control = control,
                          .msg_controllen = sizeof control};
  cr_assert(recvmsg(socket, &header, MSG_PEEK) > 0 && header.msg_controllen);
  int descriptor;
  memcpy(&descriptor, CMSG_DATA((struct cmsghdr *)control), sizeof descriptor);
  return descriptor;
}

void raw_expect_all(int socket, const char *const *words) {
  const char *event = raw_receive(socket);
  for (; *words; words++)
    cr_assert(strstr(event, *words), "%s is not in %s", *words, event);
}
