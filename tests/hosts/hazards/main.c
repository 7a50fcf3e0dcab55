/* `hazards SCENARIO` runs one scenario; `hazards` alone lists them. */
#include "hazard.h"

#include <string.h>

extern const struct scenario *const __start_scenarios[], *const __stop_scenarios[];

const char *program_path;

int main(int argc, char **argv)
{
    REQUIRE(errno == 0);
    program_path = argv[0];
    for (const struct scenario *const *entry = __start_scenarios; entry < __stop_scenarios;
         entry++) {
        if (argc < 2) {
            say("%s", (*entry)->name);
        } else if (strcmp(argv[1], (*entry)->name) == 0) {
            (*entry)->run();
            say("done");
            return 0;
        }
    }
    REQUIRE(argc < 2);
    return 0;
}
