/* Starting and ending MPI. */
#ifndef DENSE_JOB_H
#define DENSE_JOB_H

/* Sets `world` in the way that argv[1] names. */
void job_start(char **argv);
void job_stop(void);

#endif
