/* Trains a two-layer network to tell three spirals apart, and shows what the library did. */
#include <lazytensor.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { POINTS = 600, CLASSES = 3, HIDDEN = 64, STEPS = 1000, STEPS_PER_LINE = 100 };

enum { W1, B1, W2, B2, PARAMETERS };

static void check(lt_status status) {
  if (status == LT_OK) return;
  (void)fprintf(stderr, "train: %s\n", lt_last_error());
  exit(1);
}

static void make_spirals(lt_tensor **points, lt_tensor **classes) {
  static float xy[POINTS][2];
  static int32_t spiral[POINTS];
  for (int i = 0; i < POINTS; i++) {
    spiral[i] = i % CLASSES;
    float radius = 0.05f + (float)i / POINTS;
    float angle = 6 * radius + 6.2831853f * (float)spiral[i] / CLASSES;
    xy[i][0] = radius * cosf(angle);
    xy[i][1] = radius * sinf(angle);
  }
  *points = lt_from_host(xy, LT_FLOAT32, (int64_t[]){POINTS, 2}, 2, NULL);
  *classes = lt_from_host(spiral, LT_INT32, (int64_t[]){POINTS}, 1, NULL);
}

static lt_tensor *normal(int64_t rows, int64_t columns, double deviation) {
  return lt_random_normal((int64_t[]){rows, columns}, 2, 0, deviation, LT_FLOAT32, NULL, NULL);
}

/* Records a step of gradient descent with momentum, in place. Returns the loss. */
static lt_tensor *record_step(lt_tensor *const *parameters, lt_tensor *const *velocities,
                              lt_tensor *x, lt_tensor *classes, double rate) {
  lt_tensor *p[PARAMETERS], *gradients[PARAMETERS];
  lt_scope_begin();
  check(lt_grad_begin(parameters, PARAMETERS, p));
  lt_tensor *hidden = lt_tanh(lt_add(lt_matmul(x, p[W1]), p[B1]));
  lt_tensor *logits = lt_add(lt_matmul(hidden, p[W2]), p[B2]);
  lt_tensor *loss = lt_cross_entropy(logits, classes, NULL, -1, 0, LT_LOSS_REDUCTION_MEAN);
  check(lt_gradients(loss, gradients, PARAMETERS));
  for (int i = 0; i < PARAMETERS; i++) {
    check(lt_add_out(lt_multiply(velocities[i], lt_scalar_f64(0.9)), gradients[i], velocities[i]));
    check(lt_subtract_inplace(parameters[i], lt_multiply(velocities[i], lt_scalar_f64(rate))));
  }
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
  lt_tensor *velocities[PARAMETERS],
      *parameters[] = {normal(2, HIDDEN, 2), normal(1, HIDDEN, 1), normal(HIDDEN, CLASSES, 0.05),
                       normal(1, CLASSES, 0)};
  for (int i = 0; i < PARAMETERS; i++)
    velocities[i] = lt_zeros_like(parameters[i], LT_FLOAT32, NULL);
  check(lt_last_status());
  check(lt_sync());

  printf("Training a 2-%d-%d network on %s.\n\n", HIDDEN, CLASSES,
         lt_device_name(lt_tensor_device(points)));
  puts("  step     loss   runs that compiled");
  float value = NAN;
  for (int step = 0; step <= STEPS; step++) {
    lt_tensor *loss =
        record_step(parameters, velocities, points, classes, 0.3 - 0.2 * step / STEPS);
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
