/* Built twice. The two differ only in the size of a frame, so a stale rule gives a wrong caller. */
void unwind_test_loading(void);

__attribute__((constructor)) static void load(void)
{
    unwind_test_loading();
    __asm__ volatile("");
}

void call_back(void (*visit)(void))
{
    char room[FRAME_BYTES];
    visit();
    __asm__ volatile("" : : "r"(room) : "memory");
}
