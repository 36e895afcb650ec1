/* Prints the number in each argument, or "no"; without any, rewrites a tuning file from stdin. */
#include "ompi/mca/common/cartneigh/model/cartneigh_tuning_file.h"

int main(int argc, char **argv)
{
    cartneigh_cost_params_t params;
    cartneigh_line_reader_t reader;
    for (int i = 1, value; i < argc; ++i) {
        if (cartneigh_parse_int(argv[i], &value)) {
            printf("%d\n", value);
        } else {
            puts("no");
        }
    }
    if (argc > 1) {
        return 0;
    }
    if (!cartneigh_tuning_file_read(stdin, &params, &reader)) {
        fprintf(stderr, "line %ld: %s\n", reader.line_number, reader.error);
        return 2;
    }
    cartneigh_tuning_file_write(stdout, &params);
    return 0;
}
