/* Trains a two-layer network to tell three spirals apart, and shows what the library did. */
#include <lazytensor.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 600, CLASSES = 3, HIDDEN = 64, STEPS = 1000, STEPS_PER_LINE = 100 };

typedef struct Parameter {
  lt_tensor *value, *velocity;
} Parameter;

typedef struct Network {
  Parameter w1, b1, w2, b2;
} Network;

static void check(lt_status status) {
  if (status == LT_OK) return;
  (void)fprintf(stderr, "train: %s\n", lt_last_error());
  exit(1);
}

/* The points, and their classes as rows with a single 1. */
static void make_spirals(lt_tensor **points, lt_tensor **classes) {
  static float xy[POINTS][2], one_hot[POINTS][CLASSES];
  for (int i = 0; i < POINTS; i++) {
    float radius = 0.05f + (float)i / POINTS;
    float angle = 6 * radius + 6.2831853f * (float)(i % CLASSES) / CLASSES;
    xy[i][0] = radius * cosf(angle);
    xy[i][1] = radius * sinf(angle);
    one_hot[i][i % CLASSES] = 1;
  }
  *points = lt_from_host(xy, LT_FLOAT32, (int64_t[]){POINTS, 2}, 2, NULL);
  *classes = lt_from_host(one_hot, LT_FLOAT32, (int64_t[]){POINTS, CLASSES}, 2, NULL);
}

static Parameter make_parameter(int64_t rows, int64_t columns, double deviation) {
  const int64_t shape[] = {rows, columns};
  return (Parameter){lt_random_normal(shape, 2, 0, deviation, LT_FLOAT32, NULL, NULL),
                     lt_zeros(shape, 2, LT_FLOAT32, NULL)};
}

static lt_tensor *scaled(lt_tensor *x, double factor) {
  return lt_multiply(x, lt_scalar_f64(factor));
}

static lt_tensor *sum_of_rows(lt_tensor *x) {
  return lt_sum(x, (int64_t[]){0}, 1, true, LT_DTYPE_DEFAULT);
}

/* Gradient descent with momentum, in place. */
static void update(Parameter parameter, lt_tensor *gradient, double rate) {
  check(lt_add_out(scaled(parameter.velocity, 0.9), gradient, parameter.velocity));
  check(lt_subtract_inplace(parameter.value, scaled(parameter.velocity, rate)));
}

/* Records a forward pass, a backward pass and an update. Returns the loss. */
static lt_tensor *record_step(const Network *net, lt_tensor *x, lt_tensor *target, double rate) {
  lt_scope_begin();
  lt_tensor *hidden = lt_tanh(lt_add(lt_matmul(x, net->w1.value), net->b1.value));
  lt_tensor *log_p = lt_log_softmax(lt_add(lt_matmul(hidden, net->w2.value), net->b2.value), 1);
  lt_tensor *loss = scaled(lt_mean(lt_multiply(log_p, target), NULL, 0, false), -CLASSES);

  lt_tensor *d_logits = scaled(lt_subtract(lt_exp(log_p), target), 1.0 / POINTS);
  lt_tensor *d_hidden = lt_multiply(lt_matmul(d_logits, lt_matrix_transpose(net->w2.value)),
                                    lt_subtract(lt_scalar_f64(1), lt_square(hidden)));
  update(net->w2, lt_matmul(lt_matrix_transpose(hidden), d_logits), rate);
  update(net->b2, sum_of_rows(d_logits), rate);
  update(net->w1, lt_matmul(lt_matrix_transpose(x), d_hidden), rate);
  update(net->b1, sum_of_rows(d_hidden), rate);

  lt_scope_keep(loss);
  lt_scope_end();
  return loss;
}

static void print_counters(void) {
  static const char *const names[] = {"lt::matmul",    "lt::add",         "MarkStep",
                                      "CachedCompile", "UncachedCompile", "PersistentCacheHit"};
  puts("\nThe learning rate changed at every step, which compiled nothing. The counters:");
  for (size_t i = 0; i < sizeof names / sizeof *names; i++)
    printf("  %-20s %6lld\n", names[i], (long long)lt_counter_value(names[i]));
}

int main(void) {
  lt_scope_begin();
  lt_random_seed(1);
  lt_tensor *points, *classes;
  make_spirals(&points, &classes);
  const Network network = {make_parameter(2, HIDDEN, 2), make_parameter(1, HIDDEN, 1),
                           make_parameter(HIDDEN, CLASSES, 0.05), make_parameter(1, CLASSES, 0)};
  check(lt_last_status());
  check(lt_sync());

  printf("Training a 2-%d-%d network on %s.\n\n", HIDDEN, CLASSES,
         lt_device_name(lt_tensor_device(points)));
  puts("  step     loss   runs that compiled");
  float value = NAN;
  for (int step = 0; step <= STEPS; step++) {
    lt_tensor *loss = record_step(&network, points, classes, 0.3 - 0.2 * step / STEPS);
    check(lt_sync());
    if (step % STEPS_PER_LINE == 0) {
      check(lt_to_host(loss, &value, sizeof value));
      printf("%6d %8.4f %20lld\n", step, value, (long long)lt_counter_value("UncachedCompile"));
    }
    lt_release(loss);
  }
  print_counters();
  lt_scope_end();
  return value < 0.1f ? 0 : 1; /* a guess scores ln 3 */
}
