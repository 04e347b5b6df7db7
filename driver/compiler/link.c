/* Links LLVM's ELF object into the flat image that driver/cpu/program.h describes. */
#include "driver/compiler/ir.h"

#include <elf.h>

/* jmp *slot(%rip), and padding. */
static const char stub_code[8] = "\xff\x25\0\0\0\0\xcc\xcc";
enum { STUB_DISPLACEMENT_AT = 2, STUB_JUMP_BYTES = 6, NOT_PLACED = -1 };

typedef struct Linker {
  Compilation *c;
  const char *object;
  const Elf64_Shdr *sections;
  unsigned section_count;
  const Elf64_Sym *symbols;
  size_t symbol_count;
  const char *names;

  int64_t *section_offsets;
  int64_t *import_numbers; /* by symbol */
  int64_t import_count;
  char *image;
  int64_t image_bytes;
} Linker;

static void open_object(Linker *l) {
  Compilation *c = l->c;
  l->object = arena_copy(&c->arena, LLVMGetBufferStart(c->object), LLVMGetBufferSize(c->object), 1);
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)l->object;
  l->sections = (const Elf64_Shdr *)(l->object + header->e_shoff);
  l->section_count = header->e_shnum;
  for (const Elf64_Shdr *section = l->sections; section < l->sections + l->section_count; section++)
    if (section->sh_type == SHT_SYMTAB) {
      l->symbols = (const Elf64_Sym *)(l->object + section->sh_offset);
      l->symbol_count = section->sh_size / sizeof *l->symbols;
      l->names = l->object + l->sections[section->sh_link].sh_offset;
    }
  if (!l->symbols) COMPILE_FAIL(c, "LLVM's object has no symbols");
}

static bool is_import(const Elf64_Sym *symbol) {
  return symbol->st_shndx == SHN_UNDEF && symbol->st_name;
}

static int64_t slot_offset(int64_t import) {
  return import * (int64_t)sizeof(void *);
}

static int64_t stub_offset(const Linker *l, int64_t import) {
  return slot_offset(l->import_count) + import * (int64_t)sizeof stub_code;
}

/* The slots come first, then a stub that jumps through each, then the sections. */
static void lay_out(Linker *l) {
  Arena *arena = &l->c->arena;
  l->import_numbers = arena_allocate(arena, l->symbol_count, sizeof *l->import_numbers);
  for (size_t i = 0; i < l->symbol_count; i++)
    if (is_import(&l->symbols[i])) l->import_numbers[i] = l->import_count++;
  l->image_bytes = stub_offset(l, l->import_count);
  l->section_offsets = arena_allocate(arena, l->section_count, sizeof *l->section_offsets);
  for (unsigned i = 0; i < l->section_count; i++) {
    const Elf64_Shdr *section = &l->sections[i];
    l->section_offsets[i] = NOT_PLACED;
    if (!(section->sh_flags & SHF_ALLOC) || section->sh_type == SHT_X86_64_UNWIND) continue;
    if (section->sh_flags & SHF_WRITE) COMPILE_FAIL(l->c, "the module has a global variable");
    l->section_offsets[i] = round_up(l->image_bytes, max_i64((int64_t)section->sh_addralign, 1));
    l->image_bytes = l->section_offsets[i] + (int64_t)section->sh_size;
  }
}

static void write_displacement(Linker *l, int64_t at, int64_t displacement) {
  int32_t narrow = (int32_t)displacement;
  memcpy(l->image + at, &narrow, sizeof narrow);
}

static void fill_image(Linker *l) {
  l->image = arena_allocate(&l->c->arena, (size_t)l->image_bytes, 1);
  for (int64_t import = 0; import < l->import_count; import++) {
    int64_t stub = stub_offset(l, import);
    memcpy(l->image + stub, stub_code, sizeof stub_code);
    write_displacement(l, stub + STUB_DISPLACEMENT_AT,
                       slot_offset(import) - stub - STUB_JUMP_BYTES);
  }
  for (unsigned i = 0; i < l->section_count; i++)
    if (l->section_offsets[i] != NOT_PLACED)
      memcpy(l->image + l->section_offsets[i], l->object + l->sections[i].sh_offset,
             l->sections[i].sh_size);
}

static int64_t symbol_offset(const Linker *l, const Elf64_Sym *symbol) {
  return l->section_offsets[symbol->st_shndx] + (int64_t)symbol->st_value;
}

static int64_t relocation_target(const Linker *l, const Elf64_Rela *relocation) {
  size_t index = ELF64_R_SYM(relocation->r_info), type = ELF64_R_TYPE(relocation->r_info);
  const Elf64_Sym *symbol = &l->symbols[index];
  bool is_direct = type == R_X86_64_PC32 || type == R_X86_64_PLT32;
  bool is_through_slot =
      type == R_X86_64_GOTPCREL || type == R_X86_64_GOTPCRELX || type == R_X86_64_REX_GOTPCRELX;
  if (is_import(symbol) && is_through_slot) return slot_offset(l->import_numbers[index]);
  if (is_import(symbol) && is_direct) return stub_offset(l, l->import_numbers[index]);
  if (is_direct && symbol->st_shndx < l->section_count) return symbol_offset(l, symbol);
  COMPILE_FAIL(l->c, "cannot link \"%s\" by a relocation of type %zu", l->names + symbol->st_name,
               type);
}

static void relocate(Linker *l, const Elf64_Shdr *table) {
  const Elf64_Rela *relocations = (const Elf64_Rela *)(l->object + table->sh_offset);
  int64_t base = l->section_offsets[table->sh_info];
  for (size_t i = 0; base != NOT_PLACED && i < table->sh_size / sizeof *relocations; i++) {
    int64_t at = base + (int64_t)relocations[i].r_offset;
    write_displacement(l, at, relocation_target(l, &relocations[i]) + relocations[i].r_addend - at);
  }
}

static void write_body(const Linker *l) {
  Compilation *c = l->c;
  for (uint32_t kernel = 0; kernel < c->kernel_count; kernel++)
    for (size_t i = 0; i < l->symbol_count; i++)
      if (strcmp(l->names + l->symbols[i].st_name, ir_name(c->entries[kernel])) == 0)
        c->kernels[kernel].entry = (uint32_t)symbol_offset(l, &l->symbols[i]);
  binary_write_kernels(c->body, c->kernels, c->kernel_count);
  bytes_write_u32(c->body, (uint32_t)l->import_count);
  for (size_t i = 0; i < l->symbol_count; i++)
    if (is_import(&l->symbols[i])) bytes_write_string(c->body, l->names + l->symbols[i].st_name);
  text_append(c->body, l->image, (size_t)l->image_bytes);
}

void link_object(Compilation *c) {
  Linker l = {c};
  open_object(&l);
  lay_out(&l);
  fill_image(&l);
  for (unsigned i = 0; i < l.section_count; i++)
    if (l.sections[i].sh_type == SHT_RELA) relocate(&l, &l.sections[i]);
  write_body(&l);
}
