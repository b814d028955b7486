#include "bench/bench.h"

#include <jansson.h>
#include <stdarg.h>
#include <stdlib.h>

static bool as_json;
static char device_name[256];

void report_begin(bool json, const char *device) {
  as_json = json;
  snprintf(device_name, sizeof device_name, "%s", device);
  if (!json)
    printf("%s\n%-26s %-9s %12s %12s %8s\n", device, "row", "peer", "ours, us", "peer, us", "ratio");
}

void report(const struct row *row, const char *peer, struct timing ours, struct timing theirs) {
  const double ratio = theirs.us / ours.us;
  if (as_json) {
    json_t *line = json_pack("{ss ss sf sf sf ss}", "row", row->name, "peer", peer, "ratio", ratio, "ours_us", ours.us,
                             "peer_us", theirs.us, "device", device_name);
    json_dumpf(line, stdout, JSON_REAL_PRECISION(5));
    json_decref(line);
  } else {
    printf("%-26s %-9s %12.2f %12.2f %8.3f", row->name, peer, ours.us, theirs.us, ratio);
  }
  putchar('\n');
  fflush(stdout);
}

static void say(const char *format, va_list arguments) {
  fputs("gpuprim-bench: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
}

void report_note(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say(format, arguments);
  va_end(arguments);
}

void die(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  say(format, arguments);
  va_end(arguments);
  exit(1);
}
