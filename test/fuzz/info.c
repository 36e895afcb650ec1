/* Makes a stencil with each value of an info key: info KEY FILE. A value in FILE ends with a NUL.
 */
#include <mpi.h>

#include <mpi-ext.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    FILE *file = 3 == argc ? fopen(argv[2], "r") : NULL;
    const int one[] = {1};
    char *value = NULL;
    size_t room = 0;
    if (NULL == file) {
        return 2;
    }
    MPI_Init(NULL, NULL);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    while (getdelim(&value, &room, '\0', file) > 0) {
        MPI_Info info;
        MPI_Comm comm;
        int class;
        MPI_Info_create(&info);
        MPI_Info_set(info, argv[1], value);
        MPI_Error_class(
            MPIX_Cart_neighborhood_create(MPI_COMM_WORLD, 1, one, one, 1, one, one, info, 1, &comm),
            &class);
        puts(MPI_SUCCESS == class ? "accepted" : MPI_ERR_INFO_VALUE == class ? "refused" : "error");
        if (MPI_SUCCESS == class) {
            MPI_Comm_free(&comm);
        }
        MPI_Info_free(&info);
    }
    MPI_Finalize();
    free(value);
    fclose(file);
    return 0;
}
