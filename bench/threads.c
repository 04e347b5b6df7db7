/* How a server's threads get on: latency behind a long graph, throughput, and fairness. */
#include "bench/timing.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { WIDTH = 256, TINY_ELEMENTS = 16, MAX_CLIENTS = 16, MAX_SAMPLES = 1 << 20, ROUNDS = 7 };

static const double round_seconds = 0.4, long_seconds = 2;

static lt_tensor *weights[2], *bias, *scale;
static lt_program *network;
static atomic_bool must_stop;

typedef struct Client {
  _Alignas(128) pthread_t thread;
  void (*request)(void);
  size_t served;
  double *latencies; /* or NULL */
} Client;

static lt_tensor *layers(lt_tensor *x) {
  return lt_matmul(lt_tanh(lt_matmul(x, weights[0])), weights[1]);
}

static lt_tensor *affine(lt_tensor *x) {
  return lt_add(lt_multiply(x, scale), bias);
}

static lt_tensor *replay(lt_tensor *x) {
  lt_tensor *y = NULL;
  check(lt_program_run(network, &x, 1, &y, 1));
  return y;
}

/* From the host's memory and back to it. */
static void serve(lt_tensor *(*function)(lt_tensor *x), int64_t width) {
  float values[WIDTH] = {1};
  check(lt_scope_begin());
  lt_tensor *y =
      lt_scope_keep(function(lt_from_host(values, LT_FLOAT32, (int64_t[]){1, width}, 2, NULL)));
  check(lt_scope_end());
  check(lt_to_host(y, values, sizeof values));
  lt_release(y);
}

static void tiny(void) {
  serve(affine, TINY_ELEMENTS);
}

static void recorded(void) {
  serve(layers, WIDTH);
}

static void replayed(void) {
  serve(replay, WIDTH);
}

static void *run_client(void *argument) {
  Client *client = argument;
  for (; !must_stop; client->served++) {
    bool is_timed = client->latencies && client->served < MAX_SAMPLES;
    double start = is_timed ? seconds() : 0;
    client->request();
    if (is_timed) client->latencies[client->served] = seconds() - start;
  }
  return NULL;
}

/* Returns the requests served in each second. */
static double run_clients(Client *clients, int count, double duration) {
  must_stop = false;
  double start = seconds(), total = 0;
  for (int i = 0; i < count; i++)
    pthread_create(&clients[i].thread, NULL, run_client, &clients[i]);
  usleep((useconds_t)(duration * 1e6));
  must_stop = true;
  for (int i = 0; i < count; i++) {
    pthread_join(clients[i].thread, NULL);
    total += (double)clients[i].served;
  }
  return total / (seconds() - start);
}

static double percentile(double *samples, size_t count, double fraction) {
  qsort(samples, count, sizeof *samples, compare);
  return samples[(size_t)(fraction * (double)(count - 1))];
}

static void report_throughput(const char *name, void (*request)(void)) {
  double alone[ROUNDS], ratios[ROUNDS];
  for (int i = 0; i < 3; i++)
    request();
  for (int i = 0; i < ROUNDS; i++) {
    alone[i] = run_clients((Client[]){{.request = request}}, 1, round_seconds);
    Client pair[] = {{.request = request}, {.request = request}};
    ratios[i] = run_clients(pair, 2, round_seconds) / alone[i];
  }
  printf("%-26s %6.2f us alone; two threads give %.2fx\n", name,
         1e6 / percentile(alone, ROUNDS, 0.5), percentile(ratios, ROUNDS, 0.5));
}

static void report_fairness(const char *name, void (*request)(void)) {
  Client clients[MAX_CLIENTS];
  double *all = malloc(sizeof *all * MAX_CLIENTS * MAX_SAMPLES), least = MAX_SAMPLES;
  for (size_t i = 0; i < MAX_CLIENTS; i++)
    clients[i] = (Client){.request = request, .latencies = all + i * MAX_SAMPLES};
  double mean = run_clients(clients, MAX_CLIENTS, long_seconds) * long_seconds / MAX_CLIENTS;
  size_t count = 0;
  for (const Client *client = clients; client < clients + MAX_CLIENTS; client++) {
    if ((double)client->served < least) least = (double)client->served;
    for (size_t i = 0; i < client->served && i < MAX_SAMPLES; i++)
      all[count++] = client->latencies[i];
  }
  printf("%-26s of %d threads, the least served has %.2f of the mean; p99 %.3f ms\n", name,
         MAX_CLIENTS, least / mean, 1e3 * percentile(all, count, 0.99));
  free(all);
}

static void *run_long_graph(void *rows) {
  int64_t count = *(const int64_t *)rows;
  float sum;
  check(lt_scope_begin());
  lt_tensor *column =
      lt_reshape(lt_arange(0, count, 1, LT_FLOAT32, NULL), (int64_t[]){count, 1}, 2);
  lt_tensor *pairs = lt_tanh(lt_add(column, lt_arange(0, 1 << 16, 1, LT_FLOAT32, NULL)));
  lt_tensor *sums = lt_sum(pairs, (int64_t[]){1}, 1, false, LT_DTYPE_DEFAULT);
  check(lt_to_host(lt_sum(sums, (int64_t[]){0}, 1, false, LT_DTYPE_DEFAULT), &sum, sizeof sum));
  check(lt_scope_end());
  must_stop = true;
  return NULL;
}

static double time_long_graph(int64_t rows) {
  double start = seconds();
  run_long_graph(&rows);
  return seconds() - start;
}

/* A request comes each millisecond, and its latency counts from when it was due. */
static void report_latency(void) {
  enum { TRIAL_ROWS = 1 << 13, PAUSE_MICROSECONDS = 1000 };
  static double latencies[MAX_SAMPLES];
  time_long_graph(TRIAL_ROWS);
  int64_t rows = (int64_t)(TRIAL_ROWS * long_seconds / time_long_graph(TRIAL_ROWS));
  double duration = time_long_graph(rows);
  tiny();
  pthread_t thread;
  must_stop = false;
  pthread_create(&thread, NULL, run_long_graph, &rows);
  size_t count = 0;
  while (!must_stop && count < MAX_SAMPLES) {
    double due = seconds() + PAUSE_MICROSECONDS * 1e-6;
    usleep(PAUSE_MICROSECONDS);
    tiny();
    check(lt_wait());
    latencies[count++] = seconds() - due;
  }
  pthread_join(thread, NULL);
  printf("behind a graph of %.1f s, %zu tiny requests: median %.3f ms, p99 %.3f ms\n", duration,
         count, 1e3 * percentile(latencies, count, 0.5), 1e3 * percentile(latencies, count, 0.99));
}

static void set_up(void) {
  for (int i = 0; i < 2; i++)
    weights[i] = lt_random_normal((int64_t[]){WIDTH, WIDTH}, 2, 0, 0.1, LT_FLOAT32, NULL, NULL);
  bias = lt_arange(0, TINY_ELEMENTS, 1, LT_FLOAT32, NULL);
  scale = lt_scalar_f64(2);
  check(lt_sync());
  check(lt_scope_begin());
  lt_tensor *x = lt_zeros((int64_t[]){1, WIDTH}, 2, LT_FLOAT32, NULL), *stand_in = NULL;
  check(lt_capture_begin(&x, 1, &stand_in));
  lt_tensor *y = layers(stand_in);
  network = lt_capture_end(&y, 1);
  check(network ? lt_scope_end() : lt_last_status());
}

int main(void) {
  set_up();
  report_latency();
  report_throughput("tiny, recorded", tiny);
  report_throughput("two layers, recorded", recorded);
  report_throughput("two layers, replayed", replayed);
  report_fairness("tiny, recorded", tiny);
  report_fairness("two layers, replayed", replayed);
  return EXIT_SUCCESS;
}
