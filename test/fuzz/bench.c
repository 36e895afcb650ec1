/* Fuzz target for the option parser of cartneigh-bench, which does not call MPI. */
#include "ompi/tools/cartneigh-bench/options.h"

int main(int argc, char **argv)
{
    struct bench_options options;
    return PARSE_ERROR == bench_options_parse(&options, argc, argv, true) ? 2 : 0;
}
