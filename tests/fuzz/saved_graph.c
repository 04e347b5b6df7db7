/* libFuzzer: the graph of a saved program is refused, or can be planned. A small one can be run. */
#include "files/program/rebuild.h"
#include "tests/fuzz/files.h"

#define FLOATS "\"dtype\":\"float32\",\"shape\":"
#define INDICES "\"dtype\":\"int64\",\"shape\":"
#define NODE(primitive, form, operands, rest)                                                      \
  "{\"primitive\":\"" primitive "\"," form ",\"operands\":[" operands "]" rest "},"

/* clang-format off */
static const char graph_text[] =
    "{\"arguments\":[{" FLOATS "[2,4]},{" INDICES "[2]}],\"nodes\":["
    NODE("input", FLOATS "[2,4]", "", ",\"argument\":0")
    NODE("input", INDICES "[2]", "", ",\"argument\":1")
    NODE("scalar", INDICES "[2]", "", ",\"bits\":\"4\"")
    NODE("check_index", INDICES "[2]", "1,2", ",\"extent\":4,\"op\":\"take\"")
    NODE("gather", FLOATS "[2]", "0,3", ",\"strides\":[4],\"offset\":0")
    NODE("math", FLOATS "[2]", "4", ",\"function\":\"exp\"")
    NODE("scatter", FLOATS "[2,4]", "0,5,3", ",\"strides\":[4],\"offset\":0,\"function\":\"add\"")
    NODE("view", FLOATS "[2,4]", "5", ",\"strides\":[1,0],\"offset\":0")
    NODE("contract", FLOATS "[2]", "6,7", ",\"axes\":2")
    NODE("update", FLOATS "[2,4]", "6,8", ",\"strides\":[1],\"offset\":1")
    NODE("iota", INDICES "[2]", "", ",\"strides\":[1],\"offset\":0")
    NODE("multiply", INDICES "[2]", "10,3", "")
    NODE("scan", INDICES "[2]", "11", ",\"axes\":1,\"function\":\"add\"")
    "{\"primitive\":\"reduce\"," FLOATS "[4],\"operands\":[9],\"axes\":1,\"function\":\"maximum\"}],"
    "\"writes\":[{\"input\":0,\"value\":9}],\"results\":[{" FLOATS "[4],\"value\":13},"
    "{" INDICES "[2],\"value\":12},{" FLOATS "[2],\"input\":0,\"strides\":[2],\"offset\":1},"
    "{" FLOATS "[],\"result\":0,\"strides\":[],\"offset\":3}],\"draws\":0}";

static const char *const words[] = {
    "", "0", "1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "13", "-1", "-4", "0.5",
    "2,1", "1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,2", "4294967296", "72057594037927936",
    "9223372036854775807", "-9223372036854775808", "ffffffffffffffff", "7fffffff", "null", "true",
    "bool", "int8", "uint64", "int64", "float16", "float32", "float64", "complex64", "replace",
    "atan2", "argument", "draw", "value", "input", "result", "axes", "bits"};
/* clang-format on */

static void edit(Sample *text, size_t place, uint8_t how, uint8_t what) {
  fuzz_edit_json(text, place, how, what,
                 how % 8 == 7 ? prim_table[what % PRIM_COUNT].name : words[what % COUNT_OF(words)]);
}

typedef struct Reading {
  Arena arena;
  Sample text;
  SavedGraph saved;
} Reading;

static void read_graph(void *context) {
  Reading *reading = context;
  reading->saved = graph_read(&reading->arena, reading->text.bytes, reading->text.size);
  graph_find_unbounded(&reading->arena, &reading->saved);
}

static CompiledPlan *plan_only(PlanSource *source, const Flat *flat) {
  (void)source;
  return compiled_plan_for(compiled_draft(flat), device_target(flat->device));
}

enum { MOST_TENSORS = 16, MOST_ELEMENTS = 256 };

static bool is_small(const SavedGraph *saved) {
  bool holds = saved->argument_count <= MOST_TENSORS && saved->result_count <= MOST_TENSORS;
  for (int32_t i = 0; i < saved->graph.count; i++)
    holds &= graph_size(&saved->graph.nodes[i]) <= MOST_ELEMENTS;
  for (int32_t i = 0; i < saved->argument_count; i++)
    holds &= shape_size(saved->arguments[i].layout.shape, saved->arguments[i].layout.rank) <=
             MOST_ELEMENTS;
  return holds;
}

/* Every byte of the arguments is `filler`, so an index is 0 or far out of range. */
static void run(lt_program *program, const SavedGraph *saved, uint8_t filler) {
  char data[MOST_ELEMENTS * sizeof(double[2])];
  memset(data, filler, sizeof data);
  lt_tensor *arguments[MOST_TENSORS], *results[MOST_TENSORS];
  lt_scope_begin();
  for (int32_t i = 0; i < saved->argument_count; i++) {
    const Form *form = &saved->arguments[i];
    arguments[i] =
        lt_from_host(data, form->dtype, form->layout.shape, (size_t)form->layout.rank, NULL);
  }
  if (lt_program_run(program, arguments, (size_t)saved->argument_count, results,
                     (size_t)saved->result_count) != LT_OK)
    abort();
  lt_wait();
  lt_scope_end();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size == 0) return 0;
  Reading reading = {0};
  sample_add(&reading.text, graph_text, strlen(graph_text));
  fuzz_edit(&reading.text, data + 1, size - 1, edit);
  const SavedGraph *saved = &reading.saved;
  bool is_good = json_arena_run(&reading.arena, read_graph, &reading) == LT_OK;
  if (size == 1 && !is_good) abort();
  for (int32_t i = 0; is_good && i < saved->graph.count; i++)
    is_good = !saved->nodes[i].weight;
  if (is_good) {
    bool runs = data[0] % 2 && is_small(saved);
    lt_program *program = rebuild_program(thread_get(), saved, NULL, lt_device_get(NULL),
                                          runs ? NULL : &(PlanSource){plan_only});
    if (!program && runs) abort();
    if (runs) run(program, saved, data[0] / 2);
    lt_program_release(program);
  }
  arena_free(&reading.arena);
  return 0;
}
