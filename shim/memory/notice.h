#ifndef OMPTEL_NOTICE_H
#define OMPTEL_NOTICE_H

// Writes one line to stderr, for the trouble that no sidecar is there to report.
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
