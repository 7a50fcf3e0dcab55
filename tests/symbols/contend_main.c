/* Runs its own contend.c, or that of each library named, and lives until its input ends. */
#include <dlfcn.h>
#include <stdio.h>

void contend(void);

int main(int argc, char **argv)
{
    if (argc == 1)
        contend();
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        if (!library)
            return 1;
        void *entry = dlsym(library, "contend");
        ((void (*)(void))entry)();
        printf("%p\n", entry);
        dlclose(library);
    }
    puts("done");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}
