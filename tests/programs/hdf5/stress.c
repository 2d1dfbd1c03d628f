/* stress threads | churn ROUNDS | crash | virtual */
#include "common.h"

#include <pthread.h>
#include <sys/mman.h>

static void *write_own_file(void *name)
{
    hid_t file = create_file(name);
    OK(H5Dclose(create_ints(file, name, 10)));
    for (int i = 0; i < 300; i++) {
        hid_t dataset = OK(H5Dopen2(file, name, H5P_DEFAULT));
        write_zeros(dataset);
        OK(H5Dclose(dataset));
    }
    OK(H5Fclose(file));
    return NULL;
}

static void threads(void)
{
    char *names[] = {"a.h5", "b.h5", "c.h5", "d.h5"};
    pthread_t workers[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&workers[i], NULL, write_own_file, names[i]) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(workers[i], NULL) == 0);
}

static long anonymous_kib(void)
{
    char line[256];
    long kib = -1;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "RssAnon:", 8) == 0)
            kib = strtol(line + 8, NULL, 10);
    fclose(status);
    return kib;
}

/* Each leaked name would hold 4 KiB. Prints how much the process has grown. */
static void churn(long rounds)
{
    static char name[3000];
    memset(name, 'x', sizeof name - 1);
    hid_t file = create_file("churn.h5");
    OK(H5Dclose(create_ints(file, name, 1)));
    OK(H5Fclose(file));
    hid_t access = OK(H5Pcreate(H5P_FILE_ACCESS));
    OK(H5Pset_fclose_degree(access, H5F_CLOSE_STRONG));
    long before = anonymous_kib();
    for (long i = 0; i < rounds; i++) {
        file = OK(H5Fopen("churn.h5", H5F_ACC_RDONLY, access));
        OK(H5Idec_ref(OK(H5Oopen(file, name, H5P_DEFAULT))));
        for (int left_open = 0; left_open < 4; left_open++)
            OK(H5Dopen2(file, name, H5P_DEFAULT));
        OK(H5Fclose(file));
    }
    printf("%ld\n", anonymous_kib() - before);
}

static void crash(void)
{
    void *forbidden = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    hid_t dataset = create_ints(create_file("crash.h5"), "data", 50);
    H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, forbidden);
}

/* The source is longer than the view has been told, and the buffer fits the view. */
static void virtual(void)
{
    hid_t source = create_file("source.h5");
    hid_t dataset = create_ints(source, "data", 100);
    write_zeros(dataset);
    OK(H5Dclose(dataset));
    OK(H5Fclose(source));

    hid_t space = OK(H5Screate_simple(1, LIST(4), LIST(H5S_UNLIMITED)));
    OK(H5Sselect_hyperslab(space, H5S_SELECT_SET, LIST(0), NULL, LIST(H5S_UNLIMITED), NULL));
    hid_t creation = OK(H5Pcreate(H5P_DATASET_CREATE)), file = create_file("view.h5");
    OK(H5Pset_virtual(creation, space, "source.h5", "data", space));
    OK(H5Dclose(OK(H5Dcreate2(file, "view", H5T_NATIVE_INT, space, 0, creation, 0))));

    int values[100] = {[4] = -1};
    dataset = OK(H5Dopen2(file, "view", H5P_DEFAULT));
    OK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    CHECK(values[4] == -1);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    if (strcmp(argv[1], "threads") == 0)
        threads();
    else if (strcmp(argv[1], "churn") == 0)
        churn(strtol(argv[2], NULL, 10));
    else if (strcmp(argv[1], "crash") == 0)
        crash();
    else
        virtual();
}
