/* libFuzzer: a safetensors file, or an index of one, is refused, or all of it can be read. */
#include "files/safetensors.h"
#include "support/integers.h"
#include "tests/fuzz/files.h"

static const char index_text[] = "{\"metadata\":{\"total_size\":12,\"more\":[true,0.5]},"
                                 "\"weight_map\":{\"a\":\"file\",\"b\":\"./file\"}}";

/* clang-format off */
static const char *const words[] = {
    "", "0", "1", "2", "4", "8", "12", "-1", "0.5", "1e999", "0,0", "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1",
    "4294967296", "72057594037927937", "9223372036854775807", "18446744073709551616", "null", "true",
    "[]", "{}", "a", "b", "c", "\\u0000", "\\ud800", "\xff", "F64", "C64", "BF16", "U8", "F8_E4M3",
    "dtype", "shape", "data_offsets", "__metadata__", "weight_map", "file", "index.json"};
/* clang-format on */

static void edit(Sample *text, size_t place, uint8_t how, uint8_t what) {
  fuzz_edit_json(text, place, how, what, words[what % COUNT_OF(words)]);
}

static void read_safetensors(void *context) {
  lt_file *file = context;
  safetensors_read(file, file->mappings[0]);
}

/* The first byte chooses what is edited: the header, the whole file, or the index. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) return 0;
  enum { HEADER, WHOLE, INDEX, TARGET_COUNT } target = data[0] % TARGET_COUNT;
  Sample header = {SAMPLE_HEADER, strlen(SAMPLE_HEADER)}, index = {0};
  if (target == HEADER) fuzz_edit(&header, data + 1, size - 1, edit);
  Sample file = sample_safetensors(header.bytes, header.size);
  if (target == WHOLE) fuzz_edit(&file, data + 1, size - 1, edit);
  if (!fuzz_parse(&file, read_safetensors)) return 0;
  fuzz_load(fuzz_write(0, &file));
  if (target != INDEX) return 0;
  sample_add(&index, index_text, strlen(index_text));
  fuzz_edit(&index, data + 1, size - 1, edit);
  fuzz_load(fuzz_write(1, &index));
  return 0;
}
