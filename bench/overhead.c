/* What the C API costs, apart from arithmetic: recording, running a small graph, and replaying. */
#include "bench/timing.h"

enum { ELEMENTS = 16, STEP_ITERATIONS = 50, SAMPLES = 21 };

static lt_tensor *x, *y, *decay;
static lt_program *program;

static double median_seconds(void (*work)(void), int repeats) {
  double samples[SAMPLES];
  for (int sample = 0; sample < SAMPLES; sample++) {
    double start = seconds();
    for (int i = 0; i < repeats; i++)
      work();
    samples[sample] = (seconds() - start) / repeats;
  }
  qsort(samples, SAMPLES, sizeof *samples, compare);
  return samples[SAMPLES / 2];
}

/* x = x * 0.99 + y, again and again. */
static lt_tensor *iterate(lt_tensor *start, lt_tensor *addend, int iterations) {
  lt_tensor *value = lt_retain(start);
  for (int i = 0; i < iterations; i++) {
    lt_tensor *scaled = lt_multiply(value, decay);
    lt_release(value);
    value = lt_add(scaled, addend);
    lt_release(scaled);
  }
  return value;
}

static void finish(lt_tensor *result) {
  check(lt_eval(&result, 1));
  check(lt_wait());
  lt_release(result);
}

static void record_one(void) {
  lt_release(lt_add(x, y));
}

static void record_step(void) {
  lt_release(iterate(x, y, STEP_ITERATIONS));
}

static void run_step(void) {
  finish(iterate(x, y, STEP_ITERATIONS));
}

static void replay_step(void) {
  lt_tensor *result = NULL;
  check(lt_program_run(program, (lt_tensor *[]){x, y}, 2, &result, 1));
  check(lt_wait());
  lt_release(result);
}

/* Each iteration is three nodes. */
static double large_graph_seconds(int nodes) {
  double start = seconds();
  finish(iterate(x, y, nodes / 3));
  return seconds() - start;
}

static void capture_step(void) {
  lt_tensor *stand_ins[2];
  check(lt_capture_begin((lt_tensor *[]){x, y}, 2, stand_ins));
  lt_tensor *result = iterate(stand_ins[0], stand_ins[1], STEP_ITERATIONS);
  program = lt_capture_end(&result, 1);
  check(program ? LT_OK : lt_last_status());
  lt_release(result);
  lt_release(stand_ins[0]);
  lt_release(stand_ins[1]);
}

int main(void) {
  x = lt_arange(0, ELEMENTS, 1, LT_FLOAT32, NULL);
  y = lt_ones_like(x, LT_FLOAT32, NULL);
  decay = lt_scalar_f64(0.99);
  check(lt_sync());
  capture_step();
  printf("record and free one op           %8.1f ns\n", median_seconds(record_one, 100000) * 1e9);
  printf("small_step, recorded and dropped %8.2f us\n", median_seconds(record_step, 1000) * 1e6);
  printf("small_step, recorded and run     %8.2f us\n", median_seconds(run_step, 1000) * 1e6);
  printf("small_step, replayed             %8.2f us\n", median_seconds(replay_step, 10000) * 1e6);
  for (int nodes = 100000; nodes <= 1000000; nodes *= 10)
    printf("a chain of %7d nodes         %8.1f ms\n", nodes, large_graph_seconds(nodes) * 1e3);
  lt_program_release(program);
  lt_release(x);
  lt_release(y);
  lt_release(decay);
  return EXIT_SUCCESS;
}
