/* lt_file_describe: what a file holds, for a person to read. */
#include "api/text_output.h"
#include "files/failure.h"
#include "files/program/graph.h"
#include "files/program/kernel_sets.h"
#include "graph/shape.h"
#include "metrics/json.h"
#include "support/error.h"

typedef struct Description {
  Arena arena;
  const lt_file *file;
  Text text;
} Description;

static void write_form(Text *text, const char *role, int32_t number, const Form *form) {
  text_printf(text, "  %s %d: %s %s\n", role, number, dtype_name(form->dtype),
              shape_text(form->layout.shape, form->layout.rank).text);
}

static void write_program(Description *description, Entry *entry) {
  Text *text = &description->text;
  Arena earlier = description->arena;
  SavedGraph saved = graph_read_entry(&description->arena, entry);
  text_printf(text, ": a program of %d nodes\n", saved.graph.count);
  for (int32_t i = 0; i < saved.argument_count; i++)
    write_form(text, "argument", i, &saved.arguments[i]);
  for (int32_t i = 0; i < saved.result_count; i++)
    write_form(text, "result", i, &saved.results[i].form);
  for (int32_t i = 0; i < saved.write_count; i++) {
    const SavedNode *input = &saved.nodes[saved.writes[i].input];
    if (input->weight)
      text_printf(text, "  writes to state of %" PRId64 " bytes\n",
                  graph_bytes(&saved.graph.nodes[saved.writes[i].input]));
    else
      text_printf(text, "  writes to argument %d\n", input->argument);
  }
  arena_rewind(&description->arena, &earlier);
}

/* Returns the bytes of all the sets. */
static int64_t write_kernels(Description *description, size_t *count) {
  const json_t *sets = json_object_get(description->file->manifest, "kernels");
  const lt_device *cpu = device_cpu();
  if (!cpu) failure_unwind(&description->arena);
  int64_t total = 0;
  *count = json_array_size(sets);
  for (size_t i = 0; i < *count; i++) {
    const json_t *set = json_array_get(sets, i);
    const char *name = json_arena_name(json_object_get(set, "instructions"));
    Entry *entry = contents_find(description->file, json_arena_name(json_object_get(set, "entry")));
    Target target;
    const char *obstacle =
        entry && manifest_is_intact(entry) ? kernel_sets_check(set, cpu, &target) : "are damaged";
    total += entry ? entry->bytes : 0;
    text_printf(&description->text, "kernels for ");
    json_quoted(&description->text, name ? name : "");
    text_printf(&description->text, ": %" PRId64 " bytes, which %s\n", entry ? entry->bytes : 0,
                obstacle ? obstacle : "fit this machine");
  }
  return total;
}

static void describe(void *context) {
  Description *description = context;
  const lt_file *file = description->file;
  Text *text = &description->text;
  size_t hidden = 0, sets;
  int64_t hidden_bytes = 0;
  for (Entry *entry = file->entries; entry < file->entries + file->entry_count; entry++) {
    if (file->manifest && entry->kind != LT_ENTRY_PROGRAM) {
      hidden++;
      hidden_bytes += entry->bytes;
      continue;
    }
    json_quoted(text, entry->name);
    if (entry->kind == LT_ENTRY_PROGRAM) {
      write_program(description, entry);
      continue;
    }
    text_printf(text, ": ");
    json_quoted(text, entry->type_name);
    text_printf(text, " %s\n", shape_text(entry->shape, entry->rank).text);
  }
  if (!file->manifest) return;
  hidden_bytes -= write_kernels(description, &sets);
  text_printf(text, "weights: %" PRId64 " bytes, in %zu tensors\n", hidden_bytes, hidden - sets);
}

lt_status lt_file_describe(const lt_file *file, char *buffer, size_t capacity, size_t *length) {
  if (length) *length = 0;
  if (buffer && capacity) *buffer = '\0';
  if (failure_check_file(__func__, file) != LT_OK) return error_status();
  Description description = {.file = file};
  lt_status status = json_arena_run(&description.arena, describe, &description);
  arena_free(&description.arena);
  if (status == LT_OK) return text_output(__func__, &description.text, buffer, capacity, length);
  text_free(&description.text);
  failure_name_path(file->path);
  return failure_finish(__func__);
}
