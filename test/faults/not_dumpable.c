/* Preloaded, this clears the dumpable flag, as a setuid bit or a file capability does. */
#include <sys/prctl.h>

__attribute__((constructor)) static void clear_dumpable_flag(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}
