/* The disk store, on disks and among processes that misbehave. */
#include "cache/disk_store.h"

#include "cache/disk_entry.h"
#include "support/file.h"
#include "support/integers.h"
#include "support/memory.h"
#include "tests/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

enum { PAYLOAD_BYTES = 200, ENTRY_BYTES = PAYLOAD_BYTES + sizeof(DiskHeader), ROOMY = 1 << 20 };
enum { NOBODY = 65534 };

static int64_t disk_space = -1; /* bytes that can still be written, or -1 for any number */
static bool dies_when_full;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap gives these names. */
ssize_t __real_write(int file, const void *bytes, size_t count);

ssize_t __wrap_write(int file, const void *bytes, size_t count) {
  if (disk_space == 0) {
    if (dies_when_full) raise(SIGKILL);
    errno = ENOSPC;
    return -1;
  }
  if (disk_space > 0 && count > (size_t)disk_space) count = (size_t)disk_space;
  if (disk_space > 0) disk_space -= (int64_t)count;
  return __real_write(file, bytes, count);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static DiskStore store;

static void open_store(int64_t max_bytes) {
  ck_assert_pstr_eq(disk_store_open(&store, scratch_path("a/cache"), max_bytes), NULL);
}

static Hash key_of(int number) {
  return hash_bytes(&number, sizeof number);
}

static const char *path_of(int number) {
  char digits[HASH_DIGITS + 1], name[64];
  hash_format(key_of(number), digits);
  snprintf(name, sizeof name, "a/cache/%s.kernel", digits);
  return scratch_path(name);
}

static void fill(char payload[PAYLOAD_BYTES], int number) {
  for (int i = 0; i < PAYLOAD_BYTES; i++)
    payload[i] = (char)(number * 31 + i);
}

static int put(int number) {
  char payload[PAYLOAD_BYTES];
  fill(payload, number);
  return disk_store_write(&store, key_of(number), payload, sizeof payload);
}

/* A hit with the wrong bytes ends the process. */
static DiskResult get(int number) {
  char expected[PAYLOAD_BYTES];
  fill(expected, number);
  void *payload = NULL;
  size_t bytes;
  DiskResult result = disk_store_read(&store, key_of(number), &payload, &bytes);
  if (result == DISK_HIT && (bytes != PAYLOAD_BYTES || memcmp(payload, expected, bytes) != 0))
    abort();
  memory_free(payload);
  return result;
}

static DiskUsage usage(void) {
  DiskUsage now;
  ck_assert_int_eq(disk_store_shrink(&store, INT64_MAX, &now), 0);
  return now;
}

static void set_age(const char *path, time_t seconds) {
  struct timespec then = {time(NULL) - seconds};
  ck_assert_int_eq(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0), 0);
}

TEST(an_entry_is_read_back_from_a_new_private_folder) {
  open_store(ROOMY);
  ck_assert_int_eq(get(1), DISK_MISS);
  ck_assert_int_eq(put(1), 0);
  ck_assert_int_eq(get(1), DISK_HIT);
  struct stat status;
  stat(scratch_path("a/cache"), &status);
  ck_assert_int_eq(status.st_mode & (geteuid() ? 0777 : 0722), 0700);
}

TEST(an_entry_cut_or_grown_to_any_length_is_damaged_and_deleted) {
  open_store(ROOMY);
  for (off_t length = 0; length < ENTRY_BYTES + 3; length++) {
    put(1);
    ck_assert_int_eq(truncate(path_of(1), length), 0);
    ck_assert_int_eq(get(1), length == ENTRY_BYTES ? DISK_HIT : DISK_DAMAGED);
  }
  ck_assert_int_eq(get(1), DISK_MISS);
}

TEST(every_flipped_bit_is_noticed) {
  open_store(ROOMY);
  put(1);
  char entry[ENTRY_BYTES];
  ck_assert_int_eq(file_read_at(open(path_of(1), O_RDONLY), entry, sizeof entry, 0), 0);
  umask(022);
  for (size_t bit = 0; bit < 8 * sizeof entry; bit++) {
    char flipped[ENTRY_BYTES];
    memcpy(flipped, entry, sizeof entry);
    flipped[bit / 8] = (char)(flipped[bit / 8] ^ 1 << bit % 8);
    file_save(path_of(1), O_TRUNC, flipped, sizeof flipped);
    ck_assert_int_eq(get(1), DISK_DAMAGED);
  }
  file_save(path_of(1), O_TRUNC, entry, sizeof entry);
  ck_assert_int_eq(get(1), DISK_HIT);
}

TEST(only_a_private_plain_file_under_its_own_key_is_an_entry) {
  open_store(ROOMY);
  put(1), put(3), put(5);
  ck_assert_int_eq(rename(path_of(1), path_of(2)), 0);
  ck_assert_int_eq(get(2), DISK_DAMAGED);
  ck_assert_int_eq(chmod(path_of(3), 0666), 0);
  ck_assert_int_eq(get(3), DISK_DAMAGED);
  ck_assert_int_eq(mkfifo(path_of(4), 0600), 0);
  ck_assert_int_eq(get(4), DISK_DAMAGED);
  ck_assert_int_eq(rename(path_of(5), scratch_path("elsewhere")), 0);
  ck_assert_int_eq(symlink(scratch_path("elsewhere"), path_of(5)), 0);
  ck_assert_int_eq(get(5), DISK_MISS);
}

TEST(a_writer_killed_at_any_byte_leaves_the_old_entry_and_blocks_nobody) {
  open_store(ROOMY);
  put(1);
  for (int64_t written = 0; written < ENTRY_BYTES; written += 7) {
    int number = (int)(written % 2) + 1;
    pid_t child = fork();
    if (!child) {
      dies_when_full = true;
      disk_space = written;
      _exit(put(number));
    }
    ck_assert_int_eq(exit_code_of(child), -SIGKILL);
    ck_assert_int_eq(get(1), DISK_HIT);
    ck_assert_int_eq(get(2), DISK_MISS);
  }
  ck_assert_int_eq(put(2), 0);
  ck_assert_int_eq(get(2), DISK_HIT);
}

TEST(what_a_dead_writer_left_is_deleted_once_it_is_old) {
  open_store(ROOMY);
  char partial[PATH_MAX + 8];
  snprintf(partial, sizeof partial, "%s.12-34", path_of(1));
  file_save(partial, O_TRUNC, "x", 1);
  ck_assert_int_eq(usage().bytes, 1);
  set_age(partial, 7200);
  ck_assert_int_eq(usage().bytes, 0);
  ck_assert_int_ne(access(partial, F_OK), 0);
}

TEST(a_full_disk_fails_the_write_and_leaves_no_file) {
  open_store(ROOMY);
  put(1);
  disk_space = ENTRY_BYTES / 2;
  int error = put(2);
  disk_space = -1;
  ck_assert_int_eq(error, ENOSPC);
  ck_assert_int_eq(usage().entries, 1);
  ck_assert_int_eq(get(1), DISK_HIT);
}

TEST(a_limit_on_file_size_raises_no_signal) {
  open_store(ROOMY);
  pid_t child = fork();
  if (!child) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, 100});
    _exit(put(1));
  }
  ck_assert_int_eq(exit_code_of(child), EFBIG);
}

TEST(a_read_only_folder_is_still_read) {
  open_store(ROOMY);
  umask(022);
  put(1);
  ck_assert_int_eq(fchmod(store.folder, 0555), 0);
  pid_t child = fork();
  if (!child) {
    if (geteuid() == 0 && setuid(NOBODY) != 0) _exit(1); /* root can write anywhere */
    _exit(put(2) == EACCES && get(1) == DISK_HIT && get(2) == DISK_MISS ? 0 : 2);
  }
  ck_assert_int_eq(exit_code_of(child), 0);
  fchmod(store.folder, 0700);
}

static const char *own_subfolder(void) {
  char name[64];
  snprintf(name, sizeof name, "a/cache/user-%u", geteuid());
  return scratch_path(name);
}

TEST(a_folder_of_a_group_is_used_but_nothing_that_the_group_could_have_put_there) {
  open_store(ROOMY);
  put(1);
  ck_assert_int_eq(fchmod(store.folder, 0775), 0);
  umask(002);
  open_store(ROOMY);
  ck_assert_int_eq(get(1), DISK_MISS);
  ck_assert_int_eq(put(2), 0);
  open_store(ROOMY);
  ck_assert_int_eq(get(2), DISK_HIT);

  ck_assert_int_eq(chmod(own_subfolder(), 0775), 0);
  ck_assert_ptr_nonnull(disk_store_open(&store, scratch_path("a/cache"), ROOMY));
  ck_assert_int_eq(chmod(own_subfolder(), 0700), 0);
  ck_assert_int_eq(rename(own_subfolder(), scratch_path("elsewhere")), 0);
  ck_assert_int_eq(symlink(scratch_path("elsewhere"), own_subfolder()), 0);
  ck_assert_ptr_nonnull(disk_store_open(&store, scratch_path("a/cache"), ROOMY));
}

static const struct {
  mode_t mode; /* 0: the store makes the folder */
  uid_t owner;
  gid_t group;
  int write_error;
} warmed[] = {{0, 0, 0, EACCES}, {0775, 0, 0, EACCES}, {0775, 0, NOBODY, 0}, {0755, NOBODY, 0, 0}};

TEST_EACH(another_user_reads_what_root_wrote_and_not_the_reverse, COUNT_OF(warmed)) {
  if (geteuid() != 0) return; /* only root can be two users */
  umask(022);
  ck_assert_int_eq(chmod(scratch_path(""), 0755), 0);
  if (warmed[_i].mode) {
    ck_assert_int_eq(file_make_folders(scratch_path("a/cache"), 0755), 0);
    ck_assert_int_eq(chown(scratch_path("a/cache"), warmed[_i].owner, warmed[_i].group), 0);
    ck_assert_int_eq(chmod(scratch_path("a/cache"), warmed[_i].mode), 0);
  }
  open_store(ROOMY);
  ck_assert_int_eq(put(1), 0);
  pid_t child = fork();
  if (!child) {
    if (chdir(scratch_path("")) != 0) _exit(1); /* the folders above may be closed to that user */
    if (setgroups(0, NULL) != 0 || setgid(NOBODY) != 0 || setuid(NOBODY) != 0) _exit(1);
    if (disk_store_open(&store, "a/cache", ROOMY)) _exit(2);
    _exit(get(1) == DISK_HIT && put(2) == warmed[_i].write_error ? 0 : 3);
  }
  ck_assert_int_eq(exit_code_of(child), 0);
  ck_assert_int_eq(get(2), DISK_MISS);
}

TEST_EACH(a_folder_that_anyone_can_write_to_is_refused, 2) {
  const mode_t modes[] = {0777, 01777};
  mkdir(scratch_path("shared"), 0700);
  ck_assert_int_eq(chmod(scratch_path("shared"), modes[_i]), 0);
  const char *refusal = disk_store_open(&store, scratch_path("shared"), ROOMY);
  ck_assert_ptr_nonnull(refusal);
  ck_assert_ptr_nonnull(strstr(refusal, "other users can write"));
}

TEST(a_path_through_a_file_is_refused) {
  file_save(scratch_path("file"), O_TRUNC, "", 0);
  ck_assert_pstr_eq(disk_store_open(&store, scratch_path("file/cache"), ROOMY), "Not a directory");
}

TEST(the_size_is_capped_and_entries_in_use_survive) {
  open_store(20 * ENTRY_BYTES);
  put(0);
  for (int number = 1; number < 100; number++) {
    ck_assert_int_eq(put(number), 0);
    set_age(path_of(number), 1000 - number);
    if (number == 1) set_age(path_of(0), 2000);
    ck_assert_int_eq(get(0), DISK_HIT);
    ck_assert_int_le(usage().bytes, store.max_bytes);
  }
  ck_assert_int_eq(get(1), DISK_MISS);
  ck_assert_int_eq(get(90), DISK_HIT);
}

TEST(clearing_deletes_only_the_stores_own_files) {
  open_store(ROOMY);
  put(1), put(2);
  file_save(scratch_path("a/cache/notes.kernel"), O_TRUNC, "x", 1);
  DiskUsage left;
  ck_assert_int_eq(disk_store_shrink(&store, 0, &left), 0);
  ck_assert_int_eq(left.entries, 0);
  ck_assert_int_eq(get(1), DISK_MISS);
  ck_assert_int_eq(access(scratch_path("a/cache/notes.kernel"), F_OK), 0);
}

static int share_folder(const char *path, unsigned seed) {
  if (disk_store_open(&store, path, 16 * ENTRY_BYTES)) return 1;
  int hits = 0;
  for (int step = 0; step < 500; step++) {
    int number = rand_r(&seed) % 24;
    DiskResult result = get(number);
    if (result == DISK_DAMAGED) return 2;
    hits += result == DISK_HIT;
    int error = result == DISK_MISS ? put(number) : 0;
    if (error && error != ENOENT) return 3; /* ENOENT: evicted before it was even renamed */
  }
  return hits ? 0 : 4;
}

TEST(eight_processes_write_read_and_evict_in_one_folder) {
  const char *path = scratch_path("a/cache");
  pid_t children[8];
  for (unsigned i = 0; i < 8; i++)
    if (!(children[i] = fork())) _exit(share_folder(path, i));
  for (int i = 0; i < 8; i++)
    ck_assert_int_eq(exit_code_of(children[i]), 0);
}
