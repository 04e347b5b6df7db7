/* Keeps the static objects of a plug-in, of LLVM and of the translator alive while the process
 * exits, as other threads may be compiling.
 *
 * An exit handler cannot wait for those threads in time: handlers run in reverse order, and a
 * compile registers more destructors as it goes. So none is registered. Plug-ins are linked with
 * -z initfirst, which runs this file before the constructors of the libraries that are loaded with
 * them, and it points their __cxa_atexit at a function that does nothing. An LLVM that the host
 * loaded earlier is left alone. */
#include <link.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct dl_phdr_info Library;

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers. */

static int ignore_destructor(void (*destructor)(void *), void *object, void *library) {
  (void)destructor, (void)object, (void)library;
  return 0;
}

static const Elf64_Phdr *segment_of(const Library *library, Elf64_Word type) {
  for (int i = 0; i < library->dlpi_phnum; i++)
    if (library->dlpi_phdr[i].p_type == type) return &library->dlpi_phdr[i];
  return NULL;
}

static const Elf64_Dyn *dynamic_section(const Library *library) {
  const Elf64_Phdr *segment = segment_of(library, PT_DYNAMIC);
  return segment ? (const Elf64_Dyn *)(library->dlpi_addr + segment->p_vaddr) : NULL;
}

static const Elf64_Dyn *dynamic_entry(const Library *library, Elf64_Sxword tag) {
  for (const Elf64_Dyn *entry = dynamic_section(library); entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == tag) return entry;
  return NULL;
}

/* 0 if it is absent. The loader has made the addresses of the tables absolute. */
static uintptr_t dynamic_value(const Library *library, Elf64_Sxword tag) {
  const Elf64_Dyn *entry = dynamic_entry(library, tag);
  return entry ? entry->d_un.d_val : 0;
}

/* The loader has made the whole pages of the RELRO segment read-only. */
static void overwrite(const Library *library, uintptr_t slot, uintptr_t value) {
  const Elf64_Phdr *relro = segment_of(library, PT_GNU_RELRO);
  uintptr_t page_bytes = (uintptr_t)getpagesize(), page = slot & -page_bytes;
  uintptr_t start = relro ? library->dlpi_addr + relro->p_vaddr : 0;
  bool is_protected = relro && slot >= start && page + page_bytes <= start + relro->p_memsz;
  if (is_protected && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0) return;
  *(uintptr_t *)slot = value;
  if (is_protected) mprotect((void *)page, page_bytes, PROT_READ);
}

static void redirect_in_table(const Library *library, Elf64_Sxword table, Elf64_Sxword size) {
  const Elf64_Rela *relocations = (const Elf64_Rela *)dynamic_value(library, table);
  const Elf64_Sym *symbols = (const Elf64_Sym *)dynamic_value(library, DT_SYMTAB);
  const char *names = (const char *)dynamic_value(library, DT_STRTAB);
  if (!relocations || !symbols || !names) return;
  for (size_t i = 0, count = dynamic_value(library, size) / sizeof *relocations; i < count; i++) {
    Elf64_Xword info = relocations[i].r_info, type = ELF64_R_TYPE(info);
    if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
        strcmp(names + symbols[ELF64_R_SYM(info)].st_name, "__cxa_atexit") == 0)
      overwrite(library, library->dlpi_addr + relocations[i].r_offset,
                (uintptr_t)ignore_destructor);
  }
}

/* NOLINTEND(performance-no-int-to-ptr) */

static void drop_destructors(const Library *library) {
  redirect_in_table(library, DT_JMPREL, DT_PLTRELSZ);
  redirect_in_table(library, DT_RELA, DT_RELASZ);
}

static void drop_constructors(const Library *library) {
  const Elf64_Dyn *size = dynamic_entry(library, DT_INIT_ARRAYSZ);
  if (size) overwrite(library, (uintptr_t)&size->d_un, 0);
}

/* _DYNAMIC would not tell: patchelf moves the dynamic section of the wheel's plug-ins. */
static bool holds_this_code(const Library *library) {
  uintptr_t offset = (uintptr_t)holds_this_code - library->dlpi_addr;
  for (int i = 0; i < library->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &library->dlpi_phdr[i];
    if (segment->p_type == PT_LOAD && offset - segment->p_vaddr < segment->p_memsz) return true;
  }
  return false;
}

typedef struct Walk {
  void (*change)(const Library *library);
  bool has_seen_plugin;
} Walk;

/* Libraries come in the order of loading, so the host's earlier ones are before the plug-in. */
static int visit(Library *library, size_t size, void *context) {
  (void)size;
  Walk *walk = context;
  bool is_plugin = holds_this_code(library);
  walk->has_seen_plugin |= is_plugin;
  if (is_plugin || (walk->has_seen_plugin && strstr(library->dlpi_name, "/libLLVM")))
    walk->change(library);
  return 0;
}

__attribute__((constructor(101))) static void never_destroy(void) {
  dl_iterate_phdr(visit, &(Walk){drop_destructors});
}

/* The loader is about to mark LLVM as finalised. A thread that then opens the other plug-in would
 * have it constructed again, and LLVM aborts on that. */
__attribute__((destructor)) static void never_construct_again(void) {
  dl_iterate_phdr(visit, &(Walk){drop_constructors});
}
