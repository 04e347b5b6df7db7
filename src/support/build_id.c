/* Reads the build id from an ELF object's notes. */
#include "support/build_id.h"

#include "support/file.h"
#include "support/integers.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Linkers put the notes right after the headers, in the first page, which is mapped as it is. */
enum { HEAD_BYTES = 4096 };

static bool copy_from_head(void *to, const char *head, uint64_t offset, uint64_t bytes) {
  if (offset > HEAD_BYTES || bytes > HEAD_BYTES - offset) return false;
  memcpy(to, head + offset, bytes);
  return true;
}

static bool find_in_notes(const char *head, const Elf64_Phdr *notes, BuildId *id) {
  Elf64_Nhdr note;
  for (uint64_t offset = notes->p_offset; offset - notes->p_offset < notes->p_filesz &&
                                          copy_from_head(&note, head, offset, sizeof note);) {
    offset += sizeof note + (uint64_t)round_up(note.n_namesz, 4);
    if (note.n_type == NT_GNU_BUILD_ID)
      return copy_from_head(id, head, offset, (uint64_t)min_i64(note.n_descsz, sizeof *id));
    offset += (uint64_t)round_up(note.n_descsz, 4);
  }
  return false;
}

static bool find_in_head(const char *head, BuildId *id) {
  Elf64_Ehdr header;
  memcpy(&header, head, sizeof header);
  Elf64_Phdr segment;
  for (uint64_t i = 0; i < header.e_phnum; i++)
    if (copy_from_head(&segment, head, header.e_phoff + i * sizeof segment, sizeof segment) &&
        segment.p_type == PT_NOTE && find_in_notes(head, &segment, id))
      return true;
  return false;
}

BuildId build_id_of_file(const char *path) {
  BuildId id = {0};
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return id;
  char head[HEAD_BYTES];
  struct stat status;
  bool found = file_read_at(file, head, sizeof head, 0) == 0 && find_in_head(head, &id);
  if (!found && fstat(file, &status) == 0) {
    int64_t stamp[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    memcpy(&id, stamp, sizeof stamp);
  }
  close(file);
  return id;
}

BuildId build_id_of_self(void) {
  static char anchor;
  BuildId id = {0};
  Dl_info self;
  if (!dladdr(&anchor, &self) || find_in_head(self.dli_fbase, &id)) return id;
  return build_id_of_file(self.dli_fname);
}
