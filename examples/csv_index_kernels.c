/* The loop kernels of csv_index.c, which sends this text to the daemon. */
#include <stdint.h>

kernel void mark_quotes(long n, const uint8_t text[n], uint8_t is_quote[n]) {
  forall (long i = 0; i < n; i++)
    is_quote[i] = text[i] == '"';
}

/* A record ends with the last byte of an LF, CRLF or CR that is outside quotes, or with the file. */
kernel void mark_record_ends(long n, const uint8_t text[n], const uint8_t quoted[n], uint8_t is_end[n]) {
  forall (long i = 0; i < n; i++)
    is_end[i] = !quoted[i] && (i == n - 1 || text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n'));
}

/* Record k starts where the kth end is over. offsets[0] stays 0. */
kernel void scatter_offsets(long n, const uint8_t is_end[n], const int64_t ends_so_far[n], int64_t offsets[n + 1]) {
  forall (long i = 0; i < n; i++)
    if (is_end[i])
      offsets[ends_so_far[i]] = i + 1;
}
