/* libFuzzer: a GGUF file is refused, or all of it can be read. */
#include "files/gguf.h"
#include "support/integers.h"
#include "tests/fuzz/files.h"

/* Cuts the file short, or overwrites a byte or a 64-bit number. */
static void edit(Sample *sample, size_t place, uint8_t how, uint8_t what) {
  uint64_t power = UINT64_C(1) << what % 64, numbers[] = {what, power, power - 1, -power};
  if (how == 0)
    sample->size = place;
  else if (how % 2)
    sample->bytes[place] = (char)(how % 4 == 1 ? what : what % 16);
  else
    memcpy(sample->bytes + place, &numbers[how / 2 % COUNT_OF(numbers)], sizeof *numbers);
}

static void read_gguf(void *context) {
  lt_file *file = context;
  if (!gguf_has_magic(file->mappings[0])) arena_fail(&file->arena, LT_ERROR_FORMAT, "no magic");
  gguf_read(file, file->mappings[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  Sample sample = sample_gguf();
  fuzz_edit(&sample, data, size, edit);
  if (fuzz_parse(&sample, read_gguf)) fuzz_load(fuzz_write(0, &sample));
  return 0;
}
