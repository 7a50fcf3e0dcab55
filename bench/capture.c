/* Prints how many nanoseconds the shim takes to capture a warm stack of 20 frames. */
#include "bench/probe/capture_probe.h"

#include <stdio.h>

#define FRAMES 20
#define FRAMES_TO_MAIN 4

static int depth;

static __attribute__((noinline)) double descend(int frames)
{
    double ns = frames > 1 ? descend(frames - 1) : probe_capture_ns(&depth);
    __asm__ volatile("" : "+m"(ns));
    return ns;
}

int main(void)
{
    printf("%f\n", descend(FRAMES - FRAMES_TO_MAIN));
    return depth == FRAMES ? 0 : 1;
}
