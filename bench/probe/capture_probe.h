/* Built into a copy of the shim, to reach a function that the real one does not export. */
#ifndef BENCH_PROBE_CAPTURE_PROBE_H
#define BENCH_PROBE_CAPTURE_PROBE_H

/* Captures the caller's stack many times. Returns the time of one, and how many frames it had. */
double probe_capture_ns(int *depth);

#endif
