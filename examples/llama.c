/* Continues a list of token ids with a Llama or a Qwen2 from a GGUF file.
 *
 *   llama FILE.gguf COUNT TEMPERATURE TOKEN...    prints COUNT more; a temperature of 0 is greedy
 *   llama FILE.gguf --bench PROMPT COUNT          prints the tokens a second of both parts
 */
#include <lazytensor.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_LAYERS = 256, MAX_TOKENS = 1 << 20, CHUNK = 256, BENCH_RUNS = 3 };

typedef struct Linear {
  lt_quantized *quantized; /* or else `dense` */
  lt_tensor *dense, *bias;
} Linear;

typedef struct Layer {
  lt_tensor *attention_norm, *feed_forward_norm;
  Linear query, key, value, attention_output, gate, up, down;
  lt_tensor *keys, *values; /* [key heads, context, head width] */
} Layer;

typedef struct Model {
  Linear embedding, output;
  Layer layers[MAX_LAYERS];
  lt_tensor *output_norm, *frequencies;
  int64_t layer_count, head_width;
  double epsilon, temperature;
  bool interleaved;
  lt_program *decoder; /* captured on first use */
} Model;

static void require(bool is_true, const char *complaint) {
  if (is_true) return;
  (void)fprintf(stderr, "llama: %s\n", complaint);
  exit(1);
}

static void check(void) {
  require(lt_last_status() == LT_OK, lt_last_error());
}

/* Loading. The open scope owns the tensors. */

/* Such as "blk.3.attn_q.bias", or "output.weight" for a layer of -1. The next call replaces it. */
static const char *entry(int layer, const char *part, const char *kind) {
  static char name[64];
  (void)(layer < 0 ? snprintf(name, sizeof name, "%s.%s", part, kind)
                   : snprintf(name, sizeof name, "blk.%d.%s.%s", layer, part, kind));
  return name;
}

static lt_tensor *load_if_there(const lt_file *file, const char *name) {
  return lt_file_entry_kind(file, name) == LT_ENTRY_NONE ? NULL : lt_file_tensor(file, name, NULL);
}

static Linear load_linear(const lt_file *file, int layer, const char *part) {
  Linear linear = {.bias = load_if_there(file, entry(layer, part, "bias"))};
  const char *name = entry(layer, part, "weight");
  if (lt_file_entry_kind(file, name) == LT_ENTRY_QUANTIZED)
    linear.quantized = lt_file_quantized(file, name, NULL);
  else
    linear.dense = lt_file_tensor(file, name, NULL);
  check();
  return linear;
}

static double setting(const lt_file *file, const char *family, const char *name, double fallback) {
  char key[128];
  (void)snprintf(key, sizeof key, "%s.%s", family, name);
  return lt_file_number(file, key, fallback);
}

static void load(Model *model, const char *path, int64_t context) {
  char family[64] = "";
  lt_file *file = lt_file_open(path);
  lt_file_metadata(file, "general.architecture", family, sizeof family, NULL);
  check();
  model->interleaved = !strcmp(family, "llama"); /* the converter reorders its queries and keys */
  require(model->interleaved || !strcmp(family, "qwen2"), "the model is no Llama or Qwen2");
  double layers = setting(file, family, "block_count", 0);
  double heads = setting(file, family, "attention.head_count", 0);
  double key_heads = setting(file, family, "attention.head_count_kv", heads);
  double width = setting(file, family, "embedding_length", 0) / heads;
  width = setting(file, family, "attention.key_length", width);
  require(layers >= 1 && layers <= MAX_LAYERS && key_heads >= 1 && key_heads <= 1024 &&
              width >= 2 && width <= 1024,
          "the model's sizes are out of range");
  require(setting(file, family, "rope.scaling.factor", 1) <= 1 &&
              setting(file, family, "rope.dimension_count", width) == width,
          "the model's rotary embedding is of another kind");
  require((double)context <= setting(file, family, "context_length", 0), "too many tokens");
  model->layer_count = (int64_t)layers;
  model->head_width = (int64_t)width;
  model->epsilon = setting(file, family, "attention.layer_norm_rms_epsilon", 1e-5);

  float frequencies[512];
  double base = setting(file, family, "rope.freq_base", 10000);
  for (int i = 0; i < model->head_width / 2; i++)
    frequencies[i] = (float)pow(base, -2 * i / width);
  model->frequencies =
      lt_from_host(frequencies, LT_FLOAT32, (int64_t[]){model->head_width / 2}, 1, NULL);
  lt_tensor *factors = load_if_there(file, "rope_freqs.weight");
  if (factors) lt_divide_inplace(model->frequencies, factors);

  bool is_tied = lt_file_entry_kind(file, "output.weight") == LT_ENTRY_NONE;
  model->embedding = load_linear(file, -1, "token_embd");
  model->output = is_tied ? model->embedding : load_linear(file, -1, "output");
  model->output_norm = lt_file_tensor(file, "output_norm.weight", NULL);
  const int64_t cache[] = {(int64_t)key_heads, context, model->head_width};
  for (int i = 0; i < model->layer_count; i++) {
    Layer *layer = &model->layers[i];
    layer->attention_norm = lt_file_tensor(file, entry(i, "attn_norm", "weight"), NULL);
    layer->feed_forward_norm = lt_file_tensor(file, entry(i, "ffn_norm", "weight"), NULL);
    layer->query = load_linear(file, i, "attn_q");
    layer->key = load_linear(file, i, "attn_k");
    layer->value = load_linear(file, i, "attn_v");
    layer->attention_output = load_linear(file, i, "attn_output");
    layer->gate = load_linear(file, i, "ffn_gate");
    layer->up = load_linear(file, i, "ffn_up");
    layer->down = load_linear(file, i, "ffn_down");
    layer->keys = lt_empty(cache, 3, layer->key.quantized ? LT_FLOAT16 : LT_FLOAT32, NULL);
    layer->values = lt_empty_like(layer->keys, LT_DTYPE_DEFAULT, NULL);
  }
  lt_file_close(file);
  check();
}

/* The model. */

static lt_tensor *apply(Linear linear, lt_tensor *x) {
  lt_tensor *y = linear.quantized ? lt_quantized_matmul(x, linear.quantized, true)
                                  : lt_linear(x, linear.dense, NULL);
  return linear.bias ? lt_add(y, linear.bias) : y;
}

/* From [length, heads * width] to [heads, length, width]. */
static lt_tensor *split_heads(const Model *model, lt_tensor *x, int64_t length) {
  return lt_swapaxes(lt_reshape(x, (int64_t[]){length, -1, model->head_width}, 3), 0, 1);
}

/* Writes the keys and values of x into the cache, and looks at all of those up to them. */
static lt_tensor *attend(const Model *model, const Layer *layer, lt_tensor *x, lt_tensor *start,
                         lt_tensor *positions, lt_tensor *end) {
  int64_t length = lt_tensor_size(positions);
  lt_tensor *query = split_heads(model, apply(layer->query, x), length);
  lt_tensor *key = split_heads(model, apply(layer->key, x), length);
  lt_tensor *value = split_heads(model, apply(layer->value, x), length);
  query = lt_rotary_embedding(query, positions, model->frequencies, model->interleaved);
  key = lt_rotary_embedding(key, positions, model->frequencies, model->interleaved);
  lt_dynamic_update_inplace(layer->keys, key, start, 1);
  lt_dynamic_update_inplace(layer->values, value, start, 1);
  lt_tensor *mixed = lt_cached_attention(query, layer->keys, layer->values, end, NAN);
  return lt_reshape(lt_swapaxes(mixed, 0, 1), (int64_t[]){length, -1}, 2);
}

static lt_tensor *transform(const Model *model, const Layer *layer, lt_tensor *x, lt_tensor *start,
                            lt_tensor *positions, lt_tensor *end) {
  lt_scope_begin();
  lt_tensor *normed = lt_rms_norm(x, -1, layer->attention_norm, model->epsilon);
  lt_tensor *mixed = attend(model, layer, normed, start, positions, end);
  x = lt_add(x, apply(layer->attention_output, mixed));
  normed = lt_rms_norm(x, -1, layer->feed_forward_norm, model->epsilon);
  lt_tensor *hidden = lt_multiply(lt_silu(apply(layer->gate, normed)), apply(layer->up, normed));
  x = lt_scope_keep(lt_add(x, apply(layer->down, hidden)));
  lt_scope_end();
  return x;
}

/* Puts the tokens in the cache from `start` on, and draws the one that follows them. */
static lt_tensor *record_step(const Model *model, lt_tensor *tokens, lt_tensor *start) {
  int64_t length = lt_tensor_size(tokens);
  lt_tensor *positions = lt_add(start, lt_arange(0, length, 1, LT_INT64, NULL));
  lt_tensor *end = lt_add(start, lt_scalar_i64(length));
  lt_tensor *x = model->embedding.quantized
                     ? lt_quantized_embedding(model->embedding.quantized, tokens)
                     : lt_astype(lt_embedding(model->embedding.dense, tokens), LT_FLOAT32);
  for (const Layer *layer = model->layers; layer < model->layers + model->layer_count; layer++) {
    lt_tensor *next = transform(model, layer, x, start, positions, end);
    lt_release(x);
    x = next;
    lt_sync(); /* outside a capture, each layer is then a small graph, and all share a plan */
  }
  x = lt_rms_norm(lt_slice(x, 0, -1, INT64_MAX, 1), -1, model->output_norm, model->epsilon);
  lt_tensor *scores = apply(model->output, x);
  check();
  if (model->temperature > 0) { /* the largest score after Gumbel noise is a draw from softmax */
    lt_tensor *uniform =
        lt_random_uniform(lt_tensor_shape(scores), 2, 0, 1, LT_FLOAT32, NULL, NULL);
    scores = lt_subtract(lt_divide(scores, lt_scalar_f64(model->temperature)),
                         lt_log(lt_negative(lt_log(uniform))));
  }
  return lt_argmax(scores, NULL, 0, false);
}

/* The position is a tensor, so one program decodes at every position. */
static int64_t step(Model *model, const int64_t *tokens, int64_t start, int64_t length) {
  lt_scope_begin();
  lt_tensor *arguments[] = {lt_from_host(tokens + start, LT_INT64, &length, 1, NULL),
                            lt_from_host(&start, LT_INT64, NULL, 0, NULL)};
  lt_tensor *stand_ins[2], *result = NULL;
  if (length == 1 && !model->decoder && lt_capture_begin(arguments, 2, stand_ins) == LT_OK) {
    result = record_step(model, stand_ins[0], stand_ins[1]);
    model->decoder = lt_capture_end(&result, 1);
  }
  check();
  if (length == 1)
    lt_program_run(model->decoder, arguments, 2, &result, 1);
  else
    result = record_step(model, arguments[0], arguments[1]);
  check();
  int64_t token = 0;
  lt_to_host(result, &token, sizeof token);
  lt_scope_end();
  check();
  return token;
}

/* Reads a prompt of `length` tokens, and writes the next one after it. */
static void read_prompt(Model *model, int64_t *tokens, int64_t length) {
  for (int64_t start = 0; start < length; start += CHUNK)
    tokens[length] = step(model, tokens, start, length - start < CHUNK ? length - start : CHUNK);
}

/* The command. */

static double now(void) {
  struct timespec time;
  (void)timespec_get(&time, TIME_UTC);
  return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* The last run is timed. Those before it capture, and keep what is derived from the weights. */
static void bench(Model *model, int64_t *tokens, int64_t length, int64_t count) {
  double began = 0, read = 0;
  for (int run = 0; run < BENCH_RUNS; run++) {
    began = now();
    read_prompt(model, tokens, length);
    read = now();
    for (int64_t at = length; at < length + count; at++)
      tokens[at + 1] = step(model, tokens, at, 1);
  }
  printf("%.1f %.1f\n", (double)length / (read - began), (double)count / (now() - read));
}

static double number(const char *text, double least) {
  char *end;
  double value = strtod(text, &end);
  require(end != text && !*end && value >= least && value <= MAX_TOKENS, "a number is malformed");
  return value;
}

static void release(Model *model) {
  lt_program_release(model->decoder);
  for (const Layer *at = model->layers; at < model->layers + model->layer_count; at++) {
    Linear all[] = {at->query, at->key, at->value, at->attention_output,
                    at->gate,  at->up,  at->down};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
      lt_quantized_release(all[i].quantized);
  }
  if (model->output.quantized != model->embedding.quantized)
    lt_quantized_release(model->output.quantized);
  lt_quantized_release(model->embedding.quantized);
}

int main(int argc, char **argv) {
  require(argc > 4, "give FILE.gguf COUNT TEMPERATURE TOKEN..., or FILE.gguf --bench PROMPT COUNT");
  static Model model;
  bool is_bench = !strcmp(argv[2], "--bench");
  int64_t length = is_bench ? (int64_t)number(argv[3], 1) : argc - 4;
  int64_t count = (int64_t)number(argv[is_bench ? 4 : 2], 1);
  model.temperature = is_bench ? 0 : number(argv[3], 0);
  int64_t *tokens = calloc((size_t)(length + count + 1), sizeof *tokens);
  require(tokens, "out of memory");
  for (int64_t i = 0; i < length; i++)
    tokens[i] = is_bench ? i % 100 : (int64_t)number(argv[4 + i], 0);

  lt_scope_begin();
  load(&model, argv[1], length + count);
  if (is_bench) {
    bench(&model, tokens, length, count);
  } else {
    read_prompt(&model, tokens, length);
    for (int64_t at = length; at < length + count; at++) {
      if (at > length) tokens[at] = step(&model, tokens, at - 1, 1);
      printf("%lld%c", (long long)tokens[at], at + 1 < length + count ? ' ' : '\n');
      (void)fflush(stdout);
    }
  }
  release(&model);
  lt_scope_end();
  free(tokens);
  return 0;
}
