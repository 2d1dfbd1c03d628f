#include "model/file_class.h"

#include "base/compiler.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* A rule holds if the path has the text at the given place. A directory's rule ends in a slash,
 * and holds for the directory itself too. */
enum place { WHOLE, AT_START, ANYWHERE, AT_END };

struct rule {
    enum file_class class;
    enum place place;
    const char *const *texts;
};

#define TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The first that holds counts. Of /usr, /var and /run only parts are listed, because sites mount
 * users' storage there. */
static const struct rule rules[] = {
    {FILE_SYSTEM, WHOLE, TEXTS("//", "/tmp/", "/dev/shm/")},
    {FILE_SYSTEM, AT_START, TEXTS("/proc/", "/sys/", "/etc/")},
    {FILE_SCRATCH, AT_START,
     TEXTS("/dev/shm/open_mpi.", "/dev/shm/osc_", "/dev/shm/sem.OMPIO", "/dev/shm/mpich_",
           "/dev/shm/ucx_", "/dev/shm/psm", "/dev/shm/Intel_MPI_", "/dev/shm/mv2_",
           "/dev/shm/fi_shm", "/tmp/ompi.", "/tmp/prte.", "/tmp/prterun.", "/tmp/pmix",
           "/var/spool/slurmd/")},
    {FILE_SCRATCH, ANYWHERE,
     TEXTS("/vader_segment.", "/sm_segment.", "/shared_mem_cuda_pool.", "/openmpi-sessions-",
           "/pmix_dstor_", "/pmix-gds-shmem", "/spmix_appdir_", "/mpich_shar_tmp", ".locktest.",
           ".shfp.")},
    {FILE_DATA, AT_START,
     TEXTS("/dev/shm/", "/dev/sd", "/dev/nvme", "/dev/vd", "/dev/md", "/dev/mapper/", "/dev/pmem",
           "/dev/dax", "/run/media/", "/run/user/", "/run/shm/")},
    {FILE_SYSTEM, AT_START,
     TEXTS("/dev/", "/run/", "/var/run/", "/var/cache/", "/bin/", "/sbin/", "/lib/", "/lib64/",
           "/usr/bin/", "/usr/sbin/", "/usr/lib/", "/usr/lib64/", "/usr/libexec/", "/usr/share/",
           "/usr/include/", "/usr/etc/", "/usr/local/bin/", "/usr/local/lib/", "/usr/local/lib64/",
           "/usr/local/share/", "/usr/local/etc/", "/usr/pyvenv.cfg")},
    {FILE_SYSTEM, ANYWHERE,
     TEXTS("/lib/python", "/lib64/python", "/site-packages/", "/dist-packages/", "/__pycache__/",
           "/lib/openmpi/", "/share/openmpi/", "/etc/openmpi", "/.openmpi/", "/lib/pmix/",
           "/share/pmix/", "/etc/pmix", "/.pmix/", "/etc/prte", "/.prte/", "/etc/ucx/",
           "/share/locale/", "/share/zoneinfo/", "/lib/gconv/", "/hdf5/plugin/", ".so.")},
    {FILE_SYSTEM, AT_END,
     TEXTS(".so/", ".pyc/", "/pyvenv.cfg/", "/pybuilddir.txt/", "._pth/", "/ucx.conf/",
           "/openssl.cnf/", "/.ncrc/", "/.daprc/", "/.dodsrc/")},
};

/* Each text begins with one of these, and is filed under its second byte, so that one pass over a
 * path tries only a few. */
static bool may_begin_text(char byte)
{
    return byte == '/' || byte == '.' || byte == '_';
}

struct filed_text {
    const struct rule *rule;
    const char *text;
    size_t length;
    const struct filed_text *next;
};

static const struct filed_text *filed[UINT8_MAX + 1];

static void *file_texts(void *unused)
{
    for (const struct rule *rule = rules; rule < rules + COUNT_OF(rules); rule++) {
        for (const char *const *text = rule->texts; *text; text++) {
            g_assert(may_begin_text(**text));
            const struct filed_text **first = &filed[(uint8_t)(*text)[1]];
            *first =
                g_memdup2(&(struct filed_text){rule, *text, strlen(*text), *first}, sizeof **first);
        }
    }
    return unused;
}

static bool holds(const struct filed_text *text, const char *path, const char *at, size_t left)
{
    enum place place = text->rule->place;
    if ((at > path && (place == WHOLE || place == AT_START)) || left < text->length ||
        (left > text->length && (place == WHOLE || place == AT_END)))
        return false;
    return at[2] == text->text[2] && memcmp(at, text->text, text->length) == 0;
}

static enum file_class class_by_rules(const char *path)
{
    static GOnce once = G_ONCE_INIT;
    g_once(&once, file_texts, NULL);
    const struct rule *none = rules + COUNT_OF(rules), *first = none;
    for (const char *at = path, *end = path + strlen(path); at < end; at++)
        if (may_begin_text(*at))
            for (const struct filed_text *text = filed[(uint8_t)at[1]]; text; text = text->next)
                if (text->rule < first && holds(text, path, at, (size_t)(end - at)))
                    first = text->rule;
    return first == none ? FILE_DATA : first->class;
}

/* Open MPI's session directory is `ompi.HOST.UID/jf.N` or `/pid.N` under any TMPDIR, and its shared
 * file pointers are in `NAME_cid-N-N.sm`. */
static bool is_open_mpi_scratch(const char *path)
{
    const char *session = strstr(path, "/ompi.");
    return (session && (strstr(session, "/jf.") || strstr(session, "/pid."))) ||
           (strstr(path, "_cid-") && g_str_has_suffix(path, ".sm/"));
}

enum file_class file_class_of(const char *path)
{
    if (*path == '/' ? g_str_has_prefix(path, "/memfd:")
                     : g_str_has_prefix(path, "pipe:") || g_str_has_prefix(path, "socket:") ||
                           g_str_has_prefix(path, "anon_inode:"))
        return FILE_SYSTEM;
    g_autofree char *closed = g_strconcat(path, "/", NULL);
    return is_open_mpi_scratch(closed) ? FILE_SCRATCH : class_by_rules(closed);
}

const char *file_class_name(enum file_class class)
{
    static const char *const names[] = {
        [FILE_DATA] = "data", [FILE_SCRATCH] = "scratch", [FILE_SYSTEM] = "system"};
    return names[class];
}

const char *file_system_name(int64_t type)
{
    static const struct {
        uint32_t type;
        const char *name;
    } known[] = {
        {0x0bd00bd0, "lustre"},   {0x47504653, "gpfs"},      {0x19830326, "beegfs"},
        {0xaad7aaea, "panfs"},    {0x20030528, "orangefs"},  {0x18031977, "wekafs"},
        {0x00c36400, "ceph"},     {0x6969, "nfs"},           {0xff534d42, "cifs"},
        {0xfe534d42, "smb2"},     {0x5346414f, "afs"},       {0x01021997, "9p"},
        {0x65735546, "fuse"},     {0x01161970, "gfs2"},      {0x7461636f, "ocfs2"},
        {0xef53, "ext4"},         {0x58465342, "xfs"},       {0x9123683e, "btrfs"},
        {0x2fc12fc1, "zfs"},      {0xf2f52010, "f2fs"},      {0x4d44, "vfat"},
        {0x2011bab0, "exfat"},    {0x5346544e, "ntfs"},      {0x794c7630, "overlay"},
        {0x73717368, "squashfs"}, {0xe0f5e1e2, "erofs"},     {0x01021994, "tmpfs"},
        {0x858458f6, "ramfs"},    {0x958458f6, "hugetlbfs"}, {0x9fa0, "proc"},
        {0x62656572, "sysfs"},    {0x1cd1, "devpts"},        {0x27e0eb, "cgroup"},
        {0x63677270, "cgroup2"},  {0x50495045, "pipefs"},    {0x534f434b, "sockfs"},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (known[i].type == (uint32_t)type)
            return known[i].name;
    return NULL;
}
